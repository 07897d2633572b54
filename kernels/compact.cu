// Lists the tiles that are awake and clears their flags. The order of the list may vary from run
// to run; nothing depends on it, since tiles are stepped and summed independently.

struct Arguments {
    double* awake;
    int* listed;
    int* listed_count;
    long long tiles;
};

extern "C" __global__ void compact(const Arguments a) {
    const long long tile = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    const bool awake = tile < a.tiles && a.awake[tile] > 0;
    if (tile < a.tiles) a.awake[tile] = 0;

    const unsigned lane = threadIdx.x % 32, votes = __ballot_sync(0xffffffffu, awake);
    int start = 0;
    if (lane == 0 && votes) start = atomicAdd(a.listed_count, __popc(votes));
    start = __shfl_sync(0xffffffffu, start, 0);
    if (awake) a.listed[start + __popc(votes & ((1u << lane) - 1))] = tile;
}
