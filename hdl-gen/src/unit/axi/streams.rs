//! The two streams, and the place where DMA's rays join theirs.

use kinray_hal::rtu::map::TAG_BITS;

use super::ANY_HIT_BIT;
use crate::Config;
use crate::netlist::{Builder, Ports, cat, index_bits};
use crate::unit::records::Answer;

pub(super) fn streams<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose(
        "Gives the engine the rays of the stream, or of DMA while that runs, and sends each answer back to where its \
         ray came from. After a ray with TLAST it takes no more until all have ended, and the last hit has TLAST.",
    );
    m.latency("none.");
    let dma_runs = inputs.get("dma_runs");
    let is_closing = m.register("is_closing", 1, 0_u8);
    let offered = (inputs.get("s_axis_ray_tvalid") & !*is_closing).named("is_offered");
    let ready = (inputs.get("query_ready") & !dma_runs & !*is_closing).named("is_ready");
    let beat = dma_runs.select(inputs.get("ray"), inputs.get("s_axis_ray_tdata")).named("beat");

    m.note("The bit above a tag tells whose the ray is.");
    let answer = Answer::unpack(config, inputs.get("answer"));
    let is_dmas = answer.tag.bit(TAG_BITS).named("is_dmas");
    let shows = (inputs.get("answer_valid") & !is_dmas).named("shows");

    m.note("Count the stream's rays that have not ended.");
    let open = m.register("open", index_bits(config.rays) + 3, 0_u8);
    let enters = (inputs.get("s_axis_ray_tvalid") & ready).named("enters");
    let leaves = (shows & inputs.get("m_axis_hit_tready") & !answer.is_candidate()).named("leaves");
    let is_last = (*is_closing & open.is(1_u8) & !answer.is_candidate()).named("is_last");
    open.tally(enters, leaves);
    // As an enable, a TLAST that is left open counts as low in a simulator, as it does in synthesis.
    is_closing.load((enters & inputs.get("s_axis_ray_tlast")) | (leaves & is_last), !*is_closing);

    m.outputs(&[
        ("query_valid", dma_runs.select(inputs.get("ray_valid"), offered)),
        ("query", cat([beat.low(ANY_HIT_BIT), dma_runs, m.flag(false), beat.bit(ANY_HIT_BIT)])),
        ("answer_ready", is_dmas.select(inputs.get("hit_ready"), inputs.get("m_axis_hit_tready"))),
        ("hit_valid", inputs.get("answer_valid") & is_dmas),
        ("s_axis_ray_tready", ready),
        ("m_axis_hit_tdata", answer.words(config)),
        ("m_axis_hit_tvalid", shows),
        ("m_axis_hit_tlast", is_last),
    ]);
}
