// Takes several level set steps in each listed tile without leaving shared memory.
//
// A thread owns a column of RUN samples along z, and the cells that start at them. Threads map
// onto the padded plane, halo included, so that a warp reads consecutive banks.
//
// The prelude defines, after this text, the functions declared here.

constexpr int HALO_Y = NDIM - 2;
constexpr int PITCH = TILE_X + 2;
constexpr int PLANE = PITCH * (TILE_Y + 2 * HALO_Y);
constexpr int PADDED = PLANE * (TILE_Z + 2);
constexpr int COLUMNS_PER_PLANE = PITCH * (TILE_Y + HALO_Y);
constexpr int COLUMN_COUNT = COLUMNS_PER_PLANE * (TILE_Z / RUN);
constexpr int THREADS = (COLUMN_COUNT + 31) / 32 * 32;
constexpr int PASSES = (PADDED + THREADS - 1) / THREADS;

__device__ __forceinline__ real load_phi(const Arguments& a, int z, int y, int x);
__device__ __forceinline__ real load_force(const Arguments& a, int z, int y, int x);
__device__ __forceinline__ real load_cell_weight(const Arguments& a, int z, int y, int x);
__device__ __forceinline__ void store_staged(const Arguments& a, Place at, real value);
__device__ __forceinline__ real cell_share(const Arguments& a, Place at);
__device__ __forceinline__ real diffusivity(const Arguments& a, const real* phi);
__device__ __forceinline__ real update(const Arguments& a, const real* phi, const real* cells,
                                       real force);

// Every writer stores the same value, so their order does not matter.
__device__ __forceinline__ void wake_across(double* awake, int local, int side, int place,
                                            int count, int stride) {
    if (local == 0 && place > 0) awake[-stride] = 1;
    if (local == side - 1 && place < count - 1) awake[stride] = 1;
}

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments a) {
    __shared__ real phi[PASSES * THREADS];
    __shared__ real cells[PADDED];

    const int in_plane = threadIdx.x % COLUMNS_PER_PLANE;
    const Place local = {int(threadIdx.x / COLUMNS_PER_PLANE) * RUN, in_plane / PITCH - HALO_Y,
                         in_plane % PITCH - 1};
    const int first = (local.z + 1) * PLANE + in_plane;
    const bool has_cells = threadIdx.x < COLUMN_COUNT && local.x < TILE_X;
    const bool has_samples = has_cells && local.x >= 0 && local.y >= 0;
    const int count = *a.listed_count, sweeps = a.extra[1];

    for (int item = blockIdx.x; item < count; item += gridDim.x) {
        const int tile = a.listed[item];
        const Place place = tile_place(a, tile);
        const Place origin = {place.z * TILE_Z, place.y * TILE_Y, place.x * TILE_X};
        const int z = origin.z + local.z, y = origin.y + local.y, x = origin.x + local.x;

        // Loads meet no branch here or below, so that they are all in flight together.
#pragma unroll
        for (int pass = 0; pass < PASSES; ++pass) {
            const int i = pass * THREADS + threadIdx.x;
            phi[i] = load_phi(a, origin.z + i / PLANE - 1, origin.y + i % PLANE / PITCH - HALO_Y,
                              origin.x + i % PITCH - 1);
        }
        // Entry k of `weight` is the cell at z + k - 1.
        real weight[RUN + 1], force[RUN], moved[RUN + 1];
#pragma unroll
        for (int k = 0; k <= RUN; ++k) {
            weight[k] = cell_share(a, {z + k - 1, y, x}) * load_cell_weight(a, z + k - 1, y, x);
            if (k < RUN) force[k] = load_force(a, z + k, y, x);
        }
        __syncthreads();

        for (int sweep = 0; sweep < sweeps; ++sweep) {
            if (has_cells) {
#pragma unroll
                for (int k = 0; k <= RUN; ++k) {
                    moved[k] = weight[k] * diffusivity(a, phi + first + (k - 1) * PLANE);
                }
#pragma unroll
                for (int k = 0; k <= RUN; ++k) {
                    if (k > 0 || local.z == 0) cells[first + (k - 1) * PLANE] = moved[k];
                }
            }
            __syncthreads();
            if (has_samples) {
#pragma unroll
                for (int k = 0; k < RUN; ++k) {
                    const int at = first + k * PLANE;
                    moved[k] = update(a, phi + at, cells + at, force[k]);
                }
            }
            __syncthreads();
            if (has_samples) {
#pragma unroll
                for (int k = 0; k < RUN; ++k) phi[first + k * PLANE] = moved[k];
            }
            __syncthreads();
        }

        int moving = 0;
        if (has_samples && y < (int)a.height && x < (int)a.width) {
#pragma unroll
            for (int k = 0; k < RUN; ++k) {
                moved[k] = phi[first + k * PLANE];
                const bool far = fabs(moved[k] - load_phi(a, z + k, y, x)) > a.values[0];
                moving |= (far & (z + k < (int)a.depth)) << k;
            }
#pragma unroll
            for (int k = 0; k < RUN; ++k) {
                if (z + k < (int)a.depth) store_staged(a, {z + k, y, x}, moved[k]);
            }
        }
        if (moving) {
            double* awake = (double*)a.extra[0] + tile;
            const int stride_y = a.tiles_x, stride_z = a.tiles_y * a.tiles_x;
            *awake = 1;
            wake_across(awake, local.x, TILE_X, place.x, a.tiles_x, 1);
            wake_across(awake, local.y, TILE_Y, place.y, a.tiles_y, stride_y);
            if (moving & 1) wake_across(awake, local.z, TILE_Z, place.z, a.tiles_z, stride_z);
            if (moving >> (RUN - 1)) {
                wake_across(awake, local.z + RUN - 1, TILE_Z, place.z, a.tiles_z, stride_z);
            }
        }
        __syncthreads();
    }
}
