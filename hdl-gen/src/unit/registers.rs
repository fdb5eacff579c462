//! The register file and its table in the manual, both made from `kinray_hal`'s description.

use kinray_hal::rtu::map::{Access, REGISTERS, WINDOWS};

use crate::netlist::{Builder, cat, tree};

/// The bits of a word address among the registers.
pub(crate) const ADDRESS_BITS: u32 = 6;

pub(crate) fn registers(m: &Builder) {
    m.purpose("The registers. Each has a port of its own name.");
    m.latency("1 clock from `address` to `read_data`, and 2 from a write to its port.");
    let address = m.pin("address", ADDRESS_BITS);
    let write = m.pin("write", 1).strobe().reg("was_write");
    let written = address.reg("written_address");
    let data = m.pin("data", 32).reg("written_word");
    let mut readable = Vec::new();
    for register in REGISTERS {
        m.note(&format!("0x{:02x} {}:{}", register.offset, register.name, register.meaning));
        let name = register.name.to_lowercase();
        let given = (register.access == Access::Read).then(|| m.pin(&name, register.bits));
        let words = (0..register.bits.div_ceil(32)).map(|word| {
            let is_addressed = address.is(register.offset / 4 + word);
            let is_written = write & written.is(register.offset / 4 + word);
            let bits = (register.bits - 32 * word).min(32);
            let value = given.map_or_else(
                || {
                    let value = m.register(&format!("{name}_{word}"), bits, register.reset);
                    match register.access {
                        Access::Pulse => value.next(is_written.gate(data.low(bits))),
                        _ => value.load(is_written, data.low(bits)),
                    }
                    *value
                },
                |given| given.field(32 * word, bits),
            );
            if matches!(register.access, Access::Read | Access::ReadWrite) {
                readable.push(is_addressed.gate(value).zero_extend(32));
            }
            value
        });
        let value = cat(words);
        if given.is_none() {
            m.output(&name, value);
        }
    }
    m.note("Reading.");
    m.output("read_data", tree(readable, |a, b| a | b).reg("read_word"));
}

/// The registers and the windows as two Markdown tables.
pub fn register_table() -> String {
    let rows = REGISTERS.iter().map(|register| {
        let access = match register.access {
            Access::Read => "read".to_owned(),
            Access::ReadWrite if register.reset != 0 => {
                format!("read, write; reset to {:#x}", register.reset)
            }
            Access::ReadWrite => "read, write".to_owned(),
            _ => "write".to_owned(),
        };
        let offset = register.offset;
        let name = register.name;
        let bits = register.bits;
        format!("| 0x{offset:02x} | `{name}` | {bits} | {access} |{} |\n", register.meaning)
    });
    let windows = WINDOWS.iter().map(|window| {
        let access = if window.access == Access::Read { "read" } else { "write" };
        format!("| {:#07x} | `{}` | {access} |{} |\n", window.offset, window.name, window.meaning)
    });
    format!(
        "| Offset | Register | Bits | Access | Meaning |\n|---|---|---|---|---|\n{}\n\
         | Offset | Window | Access | Holds |\n|---|---|---|---|\n{}",
        String::from_iter(rows),
        String::from_iter(windows)
    )
}
