// Reading past the edge of an image. The host defines one of the BORDER_ names.

// The parameters that say where a launch lies in its images. For the first output, the filter's top
// left corner lies on input pixel `origin`, which may be outside the image. The first output goes
// to `output[first_output]`.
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
    // BORDER_NEAREST takes the pixel at the edge. BORDER_VALID can do so too, since there a place
    // outside the image only feeds outputs that are never stored.
    return place < 0 ? 0 : len - 1;
#endif
}

// Whether a result of source() stands for a zero. Only BORDER_CONSTANT has zeros, so for the other
// borders the compiler drops the test.
INLINE bool is_zero(int place)
{
#ifdef BORDER_CONSTANT
    return place < 0;
#else
    return false;
#endif
}

// The pixel at column x, which may lie past the edge. `row` must be a result of source().
INLINE float pixel_in_row(global const float *input, uint pitch, int row, int x, int len)
{
    int column = source(x, len);
    return is_zero(row) || is_zero(column) ? 0 : input[(size_t)row * pitch + column];
}

INLINE float pixel(global const float *input, uint pitch, int2 size, int x, int y)
{
    return pixel_in_row(input, pitch, source(y, size.y), x, size.x);
}
