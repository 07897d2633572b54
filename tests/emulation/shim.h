// Lets g++ compile a CUDA kernel. A block's threads run as fibers that yield at barriers and warp
// operations; blocks run one after another, in an order that the caller gives.
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define __global__
#define __device__
#define __forceinline__ inline
#define __shared__ static
#define __launch_bounds__(...) __attribute__((noinline))

struct Index { unsigned x; };
static Index threadIdx, blockIdx, blockDim, gridDim;

namespace emulation {

constexpr int MOST_THREADS = 1024, STACK_BYTES = 64 * 1024;

struct Barrier { unsigned expected, arrived, generation; };

static ucontext_t scheduler, fibers[MOST_THREADS];
static bool finished[MOST_THREADS], progressed;
static Barrier block_barrier, warp_barriers[MOST_THREADS / 32];
// Two sets, so that a lane may post its next value while slower lanes still read the last.
static unsigned long long posted[2][MOST_THREADS];
static void (*body)();

static void wait(Barrier& barrier) {
    const unsigned generation = barrier.generation;
    progressed = true;
    if (++barrier.arrived == barrier.expected) barrier = {barrier.expected, 0, generation + 1};
    do swapcontext(&fibers[threadIdx.x], &scheduler);
    while (barrier.generation == generation);
}

template <typename T> const unsigned long long* post(T value) {
    Barrier& barrier = warp_barriers[threadIdx.x / 32];
    unsigned long long* lanes = posted[barrier.generation % 2] + threadIdx.x / 32 * 32;
    memcpy(lanes + threadIdx.x % 32, &value, sizeof value);
    wait(barrier);
    return lanes;
}

static void thread_main() {
    body();
    finished[threadIdx.x] = progressed = true;
}

// False if the block hangs, as when only some of its threads reach a barrier.
static bool run_block(bool backwards) {
    static char* const stacks = (char*)malloc((size_t)MOST_THREADS * STACK_BYTES);
    const unsigned count = blockDim.x;
    block_barrier = {count, 0, 0};
    for (unsigned thread = 0; thread < count; ++thread) {
        warp_barriers[thread / 32] = {32, 0, 0};
        finished[thread] = false;
        getcontext(&fibers[thread]);
        fibers[thread].uc_stack = {stacks + (size_t)thread * STACK_BYTES, 0, STACK_BYTES};
        fibers[thread].uc_link = &scheduler;
        makecontext(&fibers[thread], thread_main, 0);
    }
    for (unsigned running = count; running;) {
        progressed = false;
        for (unsigned turn = 0; turn < count; ++turn) {
            threadIdx.x = backwards ? count - 1 - turn : turn;
            if (finished[threadIdx.x]) continue;
            swapcontext(&scheduler, &fibers[threadIdx.x]);
            running -= finished[threadIdx.x];
        }
        if (!progressed) return false;
    }
    return true;
}

template <typename Arguments>
int launch(void (*kernel)(Arguments), const void* bytes, size_t size, const unsigned* order,
           unsigned blocks, unsigned threads, bool backwards) {
    static Arguments arguments;
    static void (*entry)(Arguments);
    if (size != sizeof arguments) return 1;
    memcpy(&arguments, bytes, size);
    entry = kernel;
    body = [] { entry(arguments); };
    gridDim.x = blocks;
    blockDim.x = threads;
    for (unsigned block = 0; block < blocks; ++block) {
        blockIdx.x = order[block];
        if (!run_block(backwards)) return 2;
    }
    return 0;
}

}  // namespace emulation

#define EMULATE(kernel)                                                                        \
    extern "C" __attribute__((visibility("default"))) int launch(                              \
        const void* bytes, size_t size, const unsigned* order, unsigned blocks,                \
        unsigned threads, int backwards) {                                                     \
        return emulation::launch(kernel, bytes, size, order, blocks, threads, backwards);      \
    }

inline void __syncthreads() { emulation::wait(emulation::block_barrier); }

template <typename T> T __shfl_sync(unsigned, T value, int lane) {
    memcpy(&value, emulation::post(value) + lane, sizeof value);
    return value;
}

template <typename T> T __shfl_xor_sync(unsigned mask, T value, int distance) {
    return __shfl_sync(mask, value, threadIdx.x % 32 ^ distance);
}

inline unsigned __ballot_sync(unsigned, bool vote) {
    const unsigned long long* lanes = emulation::post((unsigned long long)vote);
    unsigned votes = 0;
    for (int lane = 0; lane < 32; ++lane) votes |= unsigned(lanes[lane]) << lane;
    return votes;
}

template <typename T> T atomicAdd(T* target, T amount) {
    const T old = *target;
    *target += amount;
    return old;
}

template <typename T> T __ldg(const T* source) { return *source; }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __float2int_rn(float value) { return __builtin_lrintf(value); }
inline float __int_as_float(int bits) { float value; memcpy(&value, &bits, 4); return value; }
inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }

#define UNARY(name)                                             \
    inline float name(float x) { return __builtin_##name##f(x); } \
    static inline double name(double x) { return __builtin_##name(x); }
#define BINARY(name)                                                        \
    inline float name(float x, float y) { return __builtin_##name##f(x, y); } \
    static inline double name(double x, double y) { return __builtin_##name(x, y); }
UNARY(fabs) UNARY(sqrt) UNARY(floor) UNARY(exp) UNARY(log) UNARY(atan) BINARY(fmin) BINARY(fmax)
template <typename T> T rsqrt(T x) { return 1 / sqrt(x); }
