//! The first rung, `kernels/textbook.cl`, with its buffers, arguments and launch in sight.

use aes_encrypt::{BLOCK, Cipher, KERNELS, Mode, reference};
use ocl::Kernel;
use ocl::prm::Ulong2;
use sdk_common::{Compiler, Result, memory, verify};

fn main() -> Result<()> {
    let cipher = Cipher::encrypt(b"a 16-byte secret", Mode::Ecb { pad: false })?;
    let message = b"Sixteen bytes...".repeat(1000);
    let blocks = message.len() / BLOCK;

    // The key's size, the mode and the direction are fixed when the kernel is built.
    let device = sdk_common::default_device()?;
    let queue = device.open()?;
    let defines = "-D ROUNDS=10 -D CTR=0 -D INVERSE=0";
    let program =
        Compiler::new(KERNELS).build(&queue.context(), &[&device], "textbook.cl", defines)?;

    // The host stretches the key into one for each round, since every block needs the same ones.
    let round_keys = memory::upload(&queue, &cipher.round_keys())?;
    let sbox = memory::upload(&queue, &cipher.sbox())?;
    let input = memory::upload(&queue, &message)?;
    let output = memory::buffer::<u8>(&queue, message.len())?;

    let mut builder = Kernel::builder();
    // SAFETY: the kernel sees these buffers as `uint4`, which any 16 bytes are.
    unsafe { builder.disable_arg_type_check() };
    let kernel = builder
        .program(&program)
        .name("aes")
        .queue(queue.clone())
        .arg(&input)
        .arg(&output)
        .arg(blocks as u64)
        .arg(Ulong2::zero()) // CTR's first counter, which ECB does not use
        .arg(&round_keys)
        .arg(&sbox)
        .build()?;

    // One work-item per block, in groups of the driver's choice.
    // SAFETY: the kernel touches `blocks` blocks, and both buffers hold that many.
    unsafe { kernel.cmd().global_work_size(blocks).enq()? };

    // The queue keeps its order, so the download waits for the kernel.
    let secret = memory::download(&output)?;
    let mut expected = message.clone();
    reference::apply(&cipher, 0, &mut expected);
    verify::exact(&secret, &expected).require("textbook")?;

    println!("{} encrypted {blocks} blocks correctly.", device.name);
    println!("ECB shows which are equal:\n{:02x?}\n{:02x?}", &secret[..16], &secret[16..32]);
    Ok(())
}
