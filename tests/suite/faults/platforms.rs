//! SimGrid platforms. `tests/python/test_simgrid.py` runs the exports in SimGrid.

use super::{SIMULATE, assert_takes, case};

#[test]
fn loopback_and_wifi_links_are_read() {
    assert_takes(&case("loopback-delay"), "--platform p.xml --tasks 8 --cost 2Gf", 2.0);
    // Each worker ends two tasks, after two requests and two replies of 64 bytes.
    let seconds = 2.0 + 4.0 * 64.0 * 8.0 / 150e6;
    assert_takes(&case("wifi-bandwidth-list"), "--platform p.xml --tasks 4 --cost 1Gf", seconds);
}

#[test]
fn messages_name_the_host_and_what_is_ignored() {
    let command = format!("{SIMULATE} --platform p.xml --tasks 4 --cost 1Gf");
    case("zero-speed-host-unnamed").refuses(&command, &["line 4", "asleep"]);
    let desk = case("config-ignored-unnamed");
    desk.says(&command, &["network/latency-factor", "ignored"]);
    desk.write(
        "p.xml",
        "<platform><zone><host id='a' speed='1Gf' coordinates='1 2 3'/><zoneRoute src='x' dst='y'/></zone></platform>",
    );
    desk.says(&command, &["coordinates", "zoneRoute"]);
}
