// Reading past the edge of an image. The host defines one of the BORDER_ names.

// The parameters that place a launch. The filter's corner lies on input pixel `origin` for the
// first output, which may be outside the image. That output goes to `output[first_output]`.
#define PLACE int2 input_size, int2 origin, uint first_output

// The pixel that stands for `place` along an axis of `len` pixels, or -1 for a zero.
INLINE int source(int place, int len)
{
    if (place >= 0 && place < len)
        return place;
#if defined(BORDER_REFLECT)
    uint period = 2 * (uint)len, phase = (uint)(place < 0 ? -1 - place : place) % period;
    return min(phase, period - 1 - phase);
#elif defined(BORDER_MIRROR)
    uint period = max(2 * (uint)len - 2, 1u), phase = abs(place) % period;
    return min(phase, period - phase);
#elif defined(BORDER_WRAP)
    return place < 0 ? len - 1 - (-1 - place) % len : place % len;
#elif defined(BORDER_CONSTANT)
    return -1;
#else
    // With BORDER_VALID, such a place only feeds outputs that are never stored.
    return place < 0 ? 0 : len - 1;
#endif
}

// Whether source() asked for a zero. For the other borders, the compiler drops the test.
INLINE bool is_zero(int place)
{
#ifdef BORDER_CONSTANT
    return place < 0;
#else
    return false;
#endif
}

// The pixel in a row that source() gave, at any x.
INLINE float pixel_in_row(global const float *input, uint pitch, int row, int x, int len)
{
    int column = source(x, len);
    return is_zero(row) || is_zero(column) ? 0 : input[(size_t)row * pitch + column];
}

INLINE float pixel(global const float *input, uint pitch, int2 size, int x, int y)
{
    return pixel_in_row(input, pitch, source(y, size.y), x, size.x);
}
