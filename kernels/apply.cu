// Evaluates a formula at every sample of all tiles, or of the listed ones. A block takes a tile
// at a time, and leaves that tile's sums and maxima in its own slot, so no float is ever added in
// an order that could vary.
//
// The prelude defines SUMS, MAXIMA, STORES, BINNED, SHARED_BINS, BIN_ONE, GROUP and LEAST_BLOCKS,
// and after this text, the functions declared here.

constexpr int THREADS = TILE_Z / RUN * TILE_Y * TILE_X;
constexpr int WARPS = THREADS / 32;
constexpr int ROWS = SUMS + MAXIMA;

// Bins add integers, so their sums do not depend on the order of threads. Shared memory has a native
// atomic for 32 bits only, so there an amount is split in two halves that a tile cannot overflow.
struct Bins {
    static constexpr int LOW_BITS = 15;
    unsigned long long* far;
    int (*near)[2];
    int length;

    __device__ __forceinline__ bool are_near() const { return BINNED && length <= SHARED_BINS; }

    __device__ __forceinline__ void add(real index, real amount) const {
        const i64 units = amount * BIN_ONE;
        const int bin = bounded(int(index), length);
        const int high = units >> LOW_BITS, low = units & ((1 << LOW_BITS) - 1);
        if (are_near()) {
            if (high) atomicAdd(&near[bin][0], high);
            if (low) atomicAdd(&near[bin][1], low);
        } else if (units) {
            atomicAdd(far + bin, (unsigned long long)units);
        }
    }

    __device__ __forceinline__ void clear() const {
        if (!are_near()) return;
        for (int bin = threadIdx.x; bin < length; bin += THREADS) near[bin][0] = near[bin][1] = 0;
        __syncthreads();
    }

    __device__ __forceinline__ void flush() const {
        if (!are_near()) return;
        __syncthreads();
        for (int bin = threadIdx.x; bin < length; bin += THREADS) {
            const i64 units = (i64)near[bin][0] * (1 << LOW_BITS) + near[bin][1];
            if (units) atomicAdd(far + bin, (unsigned long long)units);
        }
    }
};

__device__ __forceinline__ void formula(const Arguments& a, Place at, real* results, real* tally,
                                        const Bins& bins);
__device__ __forceinline__ void store_results(const Arguments& a, Place at, const real* results);

// All of a group's loads come before its stores and meet no branch, so they are in flight together.
template <int COUNT>
__device__ __forceinline__ void take_group(const Arguments& a, Place at, real* tally,
                                           const Bins& bins) {
    real results[COUNT][STORES + 1];
#pragma unroll
    for (int k = 0; k < COUNT; ++k) formula(a, {at.z + k, at.y, at.x}, results[k], tally, bins);
#pragma unroll
    for (int k = 0; k < COUNT; ++k) store_results(a, {at.z + k, at.y, at.x}, results[k]);
}

template <typename Number>
__device__ __forceinline__ Number combine(int row, Number left, Number right) {
    return row < SUMS ? left + right : fmax(left, right);
}

__device__ __forceinline__ void record_tile(const Arguments& a, int tile, const real* tally) {
    __shared__ real of_warp[ROWS + 1][WARPS];
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
        real value = tally[row];
#pragma unroll
        for (int distance = 16; distance > 0; distance /= 2) {
            value = combine(row, value, __shfl_xor_sync(WHOLE_WARP, value, distance));
        }
        if (threadIdx.x % 32 == 0) of_warp[row][threadIdx.x / 32] = value;
    }
    __syncthreads();
#pragma unroll 1
    for (int row = threadIdx.x; row < ROWS; row += THREADS) {
        real value = of_warp[row][0];
        for (int warp = 1; warp < WARPS; ++warp) value = combine(row, value, of_warp[row][warp]);
        double* slot = (double*)a.extra[0] + (i64)row * tile_total(a) + tile;
        *slot = row < SUMS && a.extra[3] ? *slot + value : value;
    }
    __syncthreads();
}

extern "C" __global__ void __launch_bounds__(THREADS, LEAST_BLOCKS) KERNEL_NAME(const Arguments a) {
    const int count = a.listed ? *a.listed_count : tile_total(a);
    __shared__ int near_bins[BINNED ? SHARED_BINS : 1][2];
    const Bins bins = {(unsigned long long*)a.extra[1], near_bins, (int)a.extra[2]};

    for (int item = blockIdx.x; item < count; item += gridDim.x) {
        const int tile = a.listed ? a.listed[item] : item;
        const Place place = tile_place(a, tile);
        const int x = place.x * TILE_X + threadIdx.x % TILE_X;
        const int y = place.y * TILE_Y + threadIdx.x / TILE_X % TILE_Y;
        const int z = place.z * TILE_Z + threadIdx.x / (TILE_X * TILE_Y) * RUN;
        const int run = x < (int)a.width && y < (int)a.height ? min((int)a.depth - z, RUN) : 0;

        real tally[ROWS + 1];
#pragma unroll
        for (int row = 0; row < ROWS; ++row) tally[row] = row < SUMS ? real(0) : -infinity();
        bins.clear();
        int k = 0;
#pragma unroll 1
        for (; k + GROUP <= run; k += GROUP) take_group<GROUP>(a, {z + k, y, x}, tally, bins);
#pragma unroll 1
        for (; GROUP > 1 && k < run; ++k) take_group<1>(a, {z + k, y, x}, tally, bins);
        bins.flush();
        if (ROWS) record_tile(a, tile, tally);
    }
}
