// The Fourier transforms of fft_cpu.cl. Each works in place on a "line" of SIZE complex vectors. The
// lanes never mix, so one call transforms LANES columns, or LANES rows, of a tile.
//
// A transform is a series of stages, by Cooley and Tukey's method. Every stage but the last does
// small transforms of RADIX points, and rotates their results by twiddle factors. The last stage
// does small transforms of LAST_RADIX neighbouring points. That leaves the frequencies out of
// order, and they are never sorted: the filter's spectrum has the same order, and the inverse
// transform runs the same stages backwards. The host defines both radixes, to suit the registers.

// A loop that the compiler unrolls, so that the arrays which it indexes can be registers.
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define NOT_UNROLLED _Pragma("unroll 1")

// A rectangle of an image that will soon be needed. The processor's own prefetcher cannot predict
// a tile's short rows. So each iteration of a transform's inner loop prefetches FETCHES cache lines
// of a rectangle, and memory is read while the core computes.
typedef struct {
    global const float *row;
    uint pitch;
    int x, width, rows;
} Ahead;

#define FLOATS_IN_CACHE_LINE 16

// PoCL ignores OpenCL's prefetch(), but it compiles to native code, so Clang's builtin is available.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(place) __builtin_prefetch((const void *)(size_t)(place), 0, 2)
#else
#define PREFETCH(place) prefetch(place, 1)
#endif

INLINE void fetch(Ahead *ahead)
{
    if (ahead->rows == 0)
        return;
    // The last cache lines may lie past the end of the row or the image. A prefetch never faults.
    UNROLLED(i, FETCHES) PREFETCH(ahead->row + ahead->x + i * FLOATS_IN_CACHE_LINE);
    ahead->x += FETCHES * FLOATS_IN_CACHE_LINE;
    if (ahead->x >= ahead->width) {
        ahead->row += ahead->pitch;
        ahead->x = 0;
        ahead->rows--;
    }
}

// One stage, applied to each run of `span` consecutive points. `twiddles[k]` is exp(-2 pi i k / SIZE).
INLINE void stage(global Complex *line, size_t span, bool is_inverse,
                  global const float2 *restrict twiddles, Ahead *ahead)
{
    size_t stride = span / RADIX;
    NOT_UNROLLED for (size_t j = 0; j < stride; j++) {
        NOT_UNROLLED for (global Complex *at = line + j; at < line + SIZE; at += span) {
            fetch(ahead);
            Complex x[RADIX];
            UNROLLED(n, RADIX) x[n] = at[n * stride];
            if (!is_inverse)
                SMALL_FFT(RADIX, x);
            UNROLLED(n, RADIX) {
                float2 turn = twiddles[n * j * (SIZE / span)];
                x[n] = n == 0 ? x[n] : multiply(x[n], turn.x, turn.y);
            }
            if (is_inverse)
                SMALL_FFT(RADIX, x);
            UNROLLED(n, RADIX) at[n * stride] = x[n];
        }
    }
}

INLINE void first_stages(global Complex *line, global const float2 *twiddles, Ahead *ahead)
{
    NOT_UNROLLED for (size_t span = SIZE; span > LAST_RADIX; span /= RADIX)
        stage(line, span, false, twiddles, ahead);
}

INLINE void first_stages_backwards(global Complex *line, global const float2 *twiddles,
                                   Ahead *ahead)
{
    NOT_UNROLLED for (size_t span = LAST_RADIX * RADIX; span <= SIZE; span *= RADIX)
        stage(line, span, true, twiddles, ahead);
}

// The last stage is the same in both directions.
INLINE void last_stage(global Complex *line, Ahead *ahead)
{
    NOT_UNROLLED for (global Complex *at = line; at < line + SIZE; at += LAST_RADIX) {
        fetch(ahead);
        Complex x[LAST_RADIX];
        UNROLLED(n, LAST_RADIX) x[n] = at[n];
        SMALL_FFT(LAST_RADIX, x);
        UNROLLED(n, LAST_RADIX) at[n] = x[n];
    }
}

// Does the forward transform's last stage, multiplies by the filter's spectrum, and does the inverse
// transform's first stage, all in registers. From here on, the real and imaginary parts are swapped.
INLINE void apply_gains(global Complex *line, global const Complex *gains, Ahead *ahead)
{
    NOT_UNROLLED for (global Complex *at = line; at < line + SIZE; at += LAST_RADIX) {
        fetch(ahead);
        Complex x[LAST_RADIX];
        UNROLLED(n, LAST_RADIX) x[n] = at[n];
        SMALL_FFT(LAST_RADIX, x);
        UNROLLED(n, LAST_RADIX) x[n] = swap_parts(multiply(x[n], gains[n].re, gains[n].im));
        SMALL_FFT(LAST_RADIX, x);
        UNROLLED(n, LAST_RADIX) at[n] = x[n];
        gains += LAST_RADIX;
    }
}

// Interleaves the lanes of two vectors. With 8 lanes, each half is interleaved separately, as AVX2
// does. The lanes are named one by one, because `.even`, `.odd` or a loop over the lanes compiles
// to several times as many instructions.
#define ZIP(i, j) u.s##i, v.s##i, u.s##j, v.s##j
INLINE void zip(Vector *first, Vector *second)
{
    Vector u = *first, v = *second;
#if LANES == 16
    *first = (Vector)(ZIP(0, 1), ZIP(2, 3), ZIP(4, 5), ZIP(6, 7));
    *second = (Vector)(ZIP(8, 9), ZIP(a, b), ZIP(c, d), ZIP(e, f));
#elif LANES == 8
    *first = (Vector)(ZIP(0, 1), ZIP(4, 5));
    *second = (Vector)(ZIP(2, 3), ZIP(6, 7));
#else
    *first = (Vector)(ZIP(0, 1));
    *second = (Vector)(ZIP(2, 3));
#endif
}

// Transposes a block of LANES x LANES floats. Its rows are two vectors apart, because real and
// imaginary vectors alternate in a line.
INLINE void transpose(global const Vector *from, global Vector *to)
{
    Vector rows[LANES];
    UNROLLED(i, LANES) rows[i] = from[2 * i];
#if LANES == 16
    UNROLLED(i, LANES) if (!(i & 8)) zip(&rows[i], &rows[i + 8]);
    UNROLLED(i, LANES) if (!(i & 4)) zip(&rows[i], &rows[i + 4]);
#elif LANES == 8
    UNROLLED(i, 4) {
        Vector u = rows[i], v = rows[i + 4];
        rows[i] = (Vector)(u.s0, u.s1, u.s2, u.s3, v.s0, v.s1, v.s2, v.s3);
        rows[i + 4] = (Vector)(u.s4, u.s5, u.s6, u.s7, v.s4, v.s5, v.s6, v.s7);
    }
#endif
    UNROLLED(i, LANES) if (!(i & 2)) zip(&rows[i], &rows[i + 2]);
    UNROLLED(i, LANES) if (!(i & 1)) zip(&rows[i], &rows[i + 1]);
    UNROLLED(i, LANES) to[2 * i] = rows[i];
}

// Transposes each of a line's blocks. The pitches are the distances from one block to the next.
INLINE void transpose_line(global const Complex *from, size_t from_pitch, global Complex *to,
                           size_t to_pitch, Ahead *ahead)
{
    NOT_UNROLLED for (size_t i = 0; i < 2 * SIZE / LANES; i++) {
        fetch(ahead);
        transpose(&from[i / 2 * from_pitch].re + i % 2, &to[i / 2 * to_pitch].re + i % 2);
    }
}
