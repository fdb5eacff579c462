//! Proves the properties that modules carry, by temporal induction in Yosys.

use crate::tools::{self, Tool};
use crate::{Design, Result, unit};

/// The queues, the bus interfaces and the clock crossing of the unit, each a design of its own, with small memories.
pub fn provable_designs() -> Vec<Design> {
    unit::provable()
}

impl Design {
    /// Whether Yosys proves that every assertion holds on every clock after a reset, whatever the
    /// registers and memories held before it.
    pub fn prove(&self) -> Result<bool> {
        let folder = tools::scratch()?;
        let files = self.verilog();
        tools::write_files(folder.path(), &files)?;
        let names: Vec<_> = files.iter().map(|(name, _)| name.as_str()).collect();
        // Where there are two clocks, either may tick at any time, whatever the other does.
        let (clocks, reset) =
            if self.has_domains() { ("clk2fflogic", "resetting") } else { ("async2sync", "rst") };
        let script = format!(
            "read_verilog -formal {}; prep -flatten -top {}; memory_map; {clocks}; chformal -lower; opt_clean; \
             select -assert-min 1 t:$assert; sat -tempinduct -prove-asserts -set-assumes -seq 1 -set-at 1 {reset} 1 -maxsteps 8",
            names.join(" "),
            self.top()
        );
        Ok(Tool::YOSYS.run(folder.path(), ["-p", &script])?.contains("Induction step proven: SUCCESS!"))
    }
}
