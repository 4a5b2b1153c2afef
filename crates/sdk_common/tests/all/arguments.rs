//! Arguments, shared structs and contexts.

use ocl::prm::{Float3, Float4};
use ocl::{OclPrm, Program, Queue};
use sdk_common::{
    Compiler, Result, Sources, enqueue_after, kernel, launch, memory, reinterpret, shared_struct,
};

shared_struct! { struct Mixed { position: Float3, flag: u8, counts: [[u16; 3]; 1], id: i64 } }
shared_struct! { struct Triple { values: [f32; 3] } }
shared_struct! { struct Half { values: [f32; 4] } }
shared_struct! { struct Other { values: [f32; 8] } }

const KERNELS: Sources = &[(
    "a.cl",
    "#ifdef WIDE
    #define ushort uint
    #endif
    #include \"Mixed.h\"
    #include \"Other.h\"
    typedef float real;
    typedef global real *pointer;
    typedef struct { uint width, height, depth; } image_size_t;
    kernel void reals(global real *x) {}
    kernel void hidden(pointer x) {}
    kernel void ints(global int *x) {}
    kernel void threes(global float3 *x) {}
    kernel void colours(global uchar3 *x) {}
    kernel void fours(global float4 *x) {}
    kernel void sized(image_size_t x) {}
    kernel void tiled(local real *x) {}
    kernel void mixed(global Mixed *x) { x->id = x->position.z + x->flag + x->counts[0][2]; }
    kernel void counted(global uint *x, uint count) {}",
)];

fn build(options: &str) -> (Queue, Result<Program>) {
    let queue = sdk_common::default_device().unwrap().open().unwrap();
    let compiler = Compiler::new(KERNELS).with_struct::<Mixed>().with_struct::<Other>();
    let program = compiler.build_for(&queue, "a.cl", options);
    (queue, program)
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(outcome: Result<T>, words: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_buffers_element_must_be_the_parameters() {
    fn give<T: OclPrm>((queue, program): &(Queue, Result<Program>), name: &str) -> Result<()> {
        let buffer = memory::buffer::<T>(queue, 8)?;
        kernel(program.as_ref().unwrap(), name, queue).arg(reinterpret(&buffer)).build()?;
        kernel(program.as_ref().unwrap(), name, queue).arg(&buffer).build().map(drop)
    }
    let built = &build("");
    for name in ["reals", "hidden", "fours"] {
        give::<f32>(built, name).and(give::<Float4>(built, name)).unwrap();
        assert_says(give::<u32>(built, name), "`Buffer<u32>`; pass `&Buffer<");
    }
    give::<Float3>(built, "threes").and(give::<Half>(built, "fours")).unwrap();
    assert_says(give::<f64>(built, "reals"), "4 bytes in the kernel, and 8 on the host");
    assert_says(give::<i64>(built, "ints"), "4 bytes in the kernel, and 8 on the host");
    assert_says(give::<u8>(built, "ints"), "reinterpret(&buffer)");
    assert_says(give::<f32>(built, "threes"), "padded to the size of a vector of 4");
    assert_says(give::<Triple>(built, "threes"), "16 bytes in the kernel, and 12 on the host");
    assert_says(give::<u8>(built, "colours"), "padded");
    assert_says(give::<Half>(built, "mixed"), "32 bytes in the kernel, and 16 on the host");
    assert_says(give::<Other>(built, "mixed"), "`Mixed*`, but was given `Buffer<Other>`");
}

#[test]
fn values_and_local_memory_are_checked_and_so_is_every_later_argument() {
    let (queue, Ok(program)) = build("") else { panic!("it does not build") };
    kernel(&program, "sized", &queue).arg(Triple::default()).build().unwrap();
    assert_says(kernel(&program, "sized", &queue).arg(Half::default()).build(), "12 bytes");
    assert_says(kernel(&program, "tiled", &queue).arg_local::<u16>(4).build(), "arg_local::<f32>");
    assert_says(
        kernel(&program, "tiled", &queue).arg_local::<f32>(1 << 24).build(),
        "bytes of local memory",
    );

    let buffer = memory::buffer::<u32>(&queue, 1).unwrap();
    let counted = kernel(&program, "counted", &queue).arg(&buffer).arg(1_u32).build().unwrap();
    counted.set_arg(1, 2_u32).and(counted.set_arg(0, None::<&ocl::Buffer<u32>>)).unwrap();
    assert_says(counted.set_arg(1, 2_f32), "`count` is `uint`, but was given `f32`");
    assert_says(counted.set_arg(0, 2_u64), "`x` is `uint*`, but was given `u64`");
    assert_says(counted.set_arg(2, 2_u32), "no index 2");
}

#[test]
fn a_shared_struct_has_the_same_layout_on_the_device() {
    let (queue, Ok(program)) = build("") else { panic!("it does not build") };
    let value =
        Mixed { position: Float3::new(0.0, 0.0, 100.0), flag: 20, counts: [[0, 0, 3]], id: 0 };
    let buffer = memory::upload(&queue, &[value]).unwrap();
    let mixed = kernel(&program, "mixed", &queue).arg(&buffer).build().unwrap();
    // SAFETY: one work-item uses the one element.
    unsafe { launch(&mixed, [1], [1]) }.unwrap().wait_for().unwrap();
    assert_eq!(memory::download(&buffer).unwrap(), [Mixed { id: 123, ..value }]);
    // This stands for a compiler that lays the struct out differently.
    assert_says(build("-D WIDE").1, "the host has Mixed.counts at byte 18");
}

#[test]
fn a_mix_of_contexts_is_named() {
    let (queue, Ok(program)) = build("") else { panic!("it does not build") };
    let device = sdk_common::DeviceInfo::of(queue.device()).unwrap();
    let context = sdk_common::context(&[&device]).unwrap();
    let other = device.queue(&context).unwrap();
    let (own, foreign) =
        (memory::buffer::<i32>(&queue, 1).unwrap(), memory::buffer::<i32>(&other, 1).unwrap());
    let words = "different OpenCL contexts";
    assert_says(kernel(&program, "ints", &other).arg(&foreign).build(), words);
    assert_says(kernel(&program, "ints", &queue).arg(&foreign).build(), words);
    assert_says(
        kernel(&program, "ints", &queue).arg(&own).build().unwrap().set_arg(0, &foreign),
        words,
    );
    assert_says(memory::require_context(&queue, &[&own, &foreign]), words);
    assert_says(enqueue_after(&queue, &[other.enqueue_marker(None::<ocl::Event>).unwrap()]), words);
}
