// Reduces each row of per-tile sums or maxima to one number, in a fixed order. A block takes a row.

constexpr int THREADS = 1024;

struct Arguments {
    const double* per_tile;
    double* result;
    long long tiles, sums;
};

__device__ __forceinline__ double combine(bool is_sum, double left, double right) {
    return is_sum ? left + right : fmax(left, right);
}

__device__ __forceinline__ double across_warp(bool is_sum, double value) {
    for (int distance = 16; distance > 0; distance /= 2) {
        value = combine(is_sum, value, __shfl_xor_sync(0xffffffffu, value, distance));
    }
    return value;
}

extern "C" __global__ void __launch_bounds__(THREADS) fold(const Arguments a) {
    __shared__ double of_warp[THREADS / 32];
    const double* row = a.per_tile + blockIdx.x * a.tiles;
    const bool is_sum = blockIdx.x < a.sums;
    const double neutral = is_sum ? 0.0 : row[0];

    double value = neutral;
#pragma unroll 16
    for (long long tile = threadIdx.x; tile < a.tiles; tile += blockDim.x) {
        value = combine(is_sum, value, row[tile]);
    }
    value = across_warp(is_sum, value);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x < 32) {
        value = across_warp(is_sum, threadIdx.x < blockDim.x / 32 ? of_warp[threadIdx.x] : neutral);
        if (threadIdx.x == 0) a.result[blockIdx.x] = value;
    }
}
