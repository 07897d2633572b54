// What every kernel shares. The generated prelude defines `real`, NDIM, TILE_Z, TILE_Y, TILE_X,
// ARRAYS, VALUES and FIXED_ONE. A plane is (rows, 1, columns).

typedef long long i64;

// Samples along z that one thread takes, so that it can reuse what it has loaded.
constexpr int RUN = 8;
constexpr unsigned WHOLE_WARP = 0xffffffffu;

// An address, then a Description from gpuls/backends/program.py.
struct Array {
    i64 address, stride_channel, stride_z, stride_y, stride_x, depth, height, width;
};

// Mirrors the words of gpuls/backends/compiled.py.
struct Arguments {
    i64 depth, height, width, tiles_z, tiles_y, tiles_x;
    const int* listed;
    const int* listed_count;
    i64 extra[4];
    Array arrays[ARRAYS];
    real values[VALUES];
};

struct Place {
    int z, y, x;
};

__device__ __forceinline__ real infinity() { return __int_as_float(0x7f800000); }

__device__ __forceinline__ int bounded(int index, int length) {
    return min(max(index, 0), length - 1);
}

__device__ __forceinline__ bool within(int index, int length) {
    return (unsigned)index < (unsigned)length;
}

// Offsets are formed in 64 bits, since an array may pass 2^31 samples. Only z changes within a
// thread, and the host has checked that its stride in bytes fits 32, so a step is one instruction.
template <typename Stored, bool PACKED>
__device__ __forceinline__ Stored* element(const Array& array, int channel, Place at) {
    const i64 row = channel * array.stride_channel + (NDIM == 3 ? at.y * array.stride_y : 0);
    char* column = (char*)((Stored*)array.address + (row + (PACKED ? at.x : at.x * array.stride_x)));
    const unsigned stride = (unsigned)array.stride_z * (unsigned)sizeof(Stored);
    return (Stored*)(column + (unsigned long long)(unsigned)at.z * stride);
}

// `bounds` is the array, or the Arguments where that has the same extent, which lets all such
// arrays share the arithmetic.
template <typename Bounds>
__device__ __forceinline__ Place nearest(const Bounds& bounds, int z, int y, int x) {
    return {bounded(z, bounds.depth), bounded(y, bounds.height), bounded(x, bounds.width)};
}

// A read through the read-only cache may be moved past stores, so it serves inputs alone.
template <typename Stored, bool PACKED, bool FIXED, bool WRITTEN>
__device__ __forceinline__ real load(const Array& array, int channel, Place at) {
    const Stored* source = element<Stored, PACKED>(array, channel, at);
    const real value = WRITTEN ? *source : __ldg(source);
    return FIXED ? value * real(1.0 / FIXED_ONE) : value;
}

template <typename Stored, bool FIXED>
__device__ __forceinline__ void store(const Array& array, int channel, Place at, real value) {
    Stored* target = element<Stored, true>(array, channel, at);
    if (FIXED) {
        *target = __float2int_rn(fmin(fmax(value, real(-1)), real(1)) * FIXED_ONE);
    } else {
        *target = value;
    }
}

__device__ __forceinline__ int tile_total(const Arguments& a) {
    return a.tiles_z * a.tiles_y * a.tiles_x;
}

__device__ __forceinline__ Place tile_place(const Arguments& a, unsigned tile) {
    const unsigned across = a.tiles_x, down = NDIM == 3 ? a.tiles_y : 1;
    return {int(tile / across / down), int(tile / across % down), int(tile % across)};
}
