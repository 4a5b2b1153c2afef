// The 16-point Fourier transform from which both FFT rungs are made. The including file
// defines Real: a float on a GPU, and on a CPU a vector that holds several transforms at once.
//
// Only the forward transform is needed. Swapping the real and imaginary parts before and after
// it gives the inverse.

#define SIZE 256 // a tile's side: 16 x 16 points

// The outputs that one tile yields. The rest wrap round its edge, and are thrown away.
#define STEP_X (SIZE + 1 - filter_width)
#define STEP_Y (SIZE + 1 - filter_height)

typedef struct {
    Real re, im;
} Complex;

INLINE Complex add(Complex a, Complex b)
{
    return (Complex){a.re + b.re, a.im + b.im};
}

INLINE Complex subtract(Complex a, Complex b)
{
    return (Complex){a.re - b.re, a.im - b.im};
}

INLINE Complex multiply(Complex a, Real re, Real im)
{
    return (Complex){a.re * re - a.im * im, a.re * im + a.im * re};
}

INLINE Complex times_minus_i(Complex a)
{
    return (Complex){a.im, -a.re};
}

INLINE Complex swap_parts(Complex a)
{
    return (Complex){a.im, a.re};
}

// The 4-point transform of a, b, c and d, written to every `stride`th place of `out`.
INLINE void fft4(Complex a, Complex b, Complex c, Complex d, Complex *out, int stride)
{
    Complex even_sum = add(a, c), even_difference = subtract(a, c);
    Complex odd_sum = add(b, d), odd_difference = times_minus_i(subtract(b, d));
    out[0] = add(even_sum, odd_sum);
    out[stride] = add(even_difference, odd_difference);
    out[2 * stride] = subtract(even_sum, odd_sum);
    out[3 * stride] = subtract(even_difference, odd_difference);
}

// Cooley and Tukey's step: write the 16 points as a 4 x 4 square, transform its columns, turn
// entry (n, k) by n * k sixteenths of a circle, and transform its rows.
INLINE void fft16(Complex *x)
{
    const float c = 0.92387953251f, s = 0.38268343237f; // of one sixteenth
    const float h = M_SQRT1_2_F;                        // of two

    Complex t[16];
#pragma unroll
    for (int n = 0; n < 4; n++)
        fft4(x[n], x[n + 4], x[n + 8], x[n + 12], t + 4 * n, 1);

    t[5] = multiply(t[5], c, -s);
    t[6] = multiply(t[6], h, -h);
    t[7] = multiply(t[7], s, -c);
    t[9] = multiply(t[9], h, -h);
    t[10] = times_minus_i(t[10]);
    t[11] = multiply(t[11], -h, -h);
    t[13] = multiply(t[13], s, -c);
    t[14] = multiply(t[14], -h, -h);
    t[15] = multiply(t[15], -c, s);

#pragma unroll
    for (int k = 0; k < 4; k++)
        fft4(t[k], t[k + 4], t[k + 8], t[k + 12], x + k, 4);
}

// The top left corner of a tile. Tiles are numbered along the rows; one past the last lies
// below the image.
INLINE uint2 tile_corner(uint tile, uint width, uint filter_width, uint filter_height)
{
    uint across = (width + STEP_X - 1) / STEP_X;
    return (uint2)(tile % across * STEP_X, tile / across * STEP_Y);
}
