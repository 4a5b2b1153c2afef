// The small Fourier transforms from which both FFT rungs are made. The including file
// defines Real: a float on a GPU, and on a CPU a vector that holds several transforms at once.
//
// Only the forward transform is needed. Swapping the real and imaginary parts before and after a
// forward transform gives the inverse transform.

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

// Turns a point of the filter's spectrum into the factor for that point of a tile's spectrum.
// Taking the conjugate makes the product a correlation, not a convolution. Dividing by the number
// of points is the scaling that the inverse transform needs.
INLINE Complex as_gain(Complex a)
{
    return (Complex){a.re / (SIZE * SIZE), -a.im / (SIZE * SIZE)};
}

// The 4-point transform of a, b, c and d, written to every `stride`th place of `out`.
INLINE void fft4_to(Complex a, Complex b, Complex c, Complex d, Complex *out, int stride)
{
    Complex even_sum = add(a, c), even_difference = subtract(a, c);
    Complex odd_sum = add(b, d), odd_difference = times_minus_i(subtract(b, d));
    out[0] = add(even_sum, odd_sum);
    out[stride] = add(even_difference, odd_difference);
    out[2 * stride] = subtract(even_sum, odd_sum);
    out[3 * stride] = subtract(even_difference, odd_difference);
}

INLINE void fft2(Complex *x)
{
    Complex first = x[0];
    x[0] = add(first, x[1]);
    x[1] = subtract(first, x[1]);
}

INLINE void fft4(Complex *x)
{
    fft4_to(x[0], x[1], x[2], x[3], x, 1);
}

INLINE void fft8(Complex *x)
{
    const float h = M_SQRT1_2_F;
    Complex even[4], odd[4];
    fft4_to(x[0], x[2], x[4], x[6], even, 1);
    fft4_to(x[1], x[3], x[5], x[7], odd, 1);
    odd[1] = multiply(odd[1], h, -h);
    odd[2] = times_minus_i(odd[2]);
    odd[3] = multiply(odd[3], -h, -h);
#pragma unroll
    for (int k = 0; k < 4; k++) {
        x[k] = add(even[k], odd[k]);
        x[k + 4] = subtract(even[k], odd[k]);
    }
}

// The 16-point transform, by Cooley and Tukey's method: write the points as a 4 x 4 square,
// transform its columns, rotate entry (n, k) by n * k sixteenths of a circle (the twiddle factors),
// and transform its rows.
INLINE void fft16(Complex *x)
{
    const float c = 0.92387953251f, s = 0.38268343237f; // cosine and sine of 1/16 of a circle
    const float h = M_SQRT1_2_F;                        // cosine and sine of 2/16 of a circle

    Complex t[16];
#pragma unroll
    for (int n = 0; n < 4; n++)
        fft4_to(x[n], x[n + 4], x[n + 8], x[n + 12], t + 4 * n, 1);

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
        fft4_to(t[k], t[k + 4], t[k + 8], t[k + 12], x + k, 4);
}

// The transform of the 2, 4, 8 or 16 points of the array x, in place. `count` may be a macro.
#define SMALL_FFT(count, x) SMALL_FFT_OF(count, x)
#define SMALL_FFT_OF(count, x) fft##count(x)
