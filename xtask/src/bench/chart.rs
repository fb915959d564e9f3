//! Draws a suite's speed-ups as bars that grow from 1x on a logarithmic axis.

use super::measure::{self, Row};
use super::suites::Suite;

const WIDTH: f64 = 860.0;
const PLOT_LEFT: f64 = 230.0;
const PLOT_RIGHT: f64 = WIDTH - 60.0;
const PLOT_TOP: f64 = 80.0;
const BAR: f64 = 9.0;
const GAP: f64 = 9.0;
const OUR_COLORS: [&str; 2] = ["#d9480f", "#f59f00"];
const PEER_COLORS: [&str; 4] = ["#4c78a8", "#9ecae9", "#a0a0a0", "#54a24b"];

pub fn svg(suite: &Suite, rows: &[Row]) -> String {
    let rivals = 1..suite.contenders.len();
    let mut groups: Vec<(&str, Vec<_>)> = rows
        .iter()
        .map(|row| (row.name.as_str(), rivals.clone().map(|index| row.speedup(index)).collect()))
        .collect();
    groups.push((
        "geometric mean",
        rivals.map(|index| measure::mean(rows, |row| row.speedup(index))).collect(),
    ));

    let octaves = || groups.iter().flat_map(|(_, values)| values).flatten().map(|value| value.log2());
    let (low, high) = (octaves().fold(0.0, f64::min).floor(), octaves().fold(1.0, f64::max).ceil());
    let x = |value: f64| PLOT_LEFT + (value.log2() - low) / (high - low) * (PLOT_RIGHT - PLOT_LEFT);
    let group_height = (suite.contenders.len() - 1) as f64 * BAR + GAP;
    let bottom = PLOT_TOP + groups.len() as f64 * group_height;

    let mut body = text(10.0, 22.0, "start", 15, &format!("{}: speed-up over the plain build", suite.title));
    let (mut ours, mut peers) = (OUR_COLORS.iter().cycle(), PEER_COLORS.iter().cycle());
    let mut colors = Vec::new();
    for (index, contender) in suite.contenders.iter().skip(1).enumerate() {
        let color =
            if contender.is_ours() { ours.next() } else { peers.next() }.expect("a cycle does not end");
        let left = 10.0 + 165.0 * index as f64;
        body += &(rectangle(left, 36.0, 10.0, 10.0, color)
            + &text(left + 15.0, 45.0, "start", 12, &contender.name));
        colors.push(color);
    }
    for octave in low as i32..=high as i32 {
        let value = 2f64.powi(octave);
        body += &rectangle(
            x(value) - 0.5,
            PLOT_TOP - 5.0,
            1.0,
            bottom - PLOT_TOP,
            if octave == 0 { "#444" } else { "#e4e4e4" },
        );
        body += &text(x(value), PLOT_TOP - 10.0, "middle", 11, &format!("{value}x"));
    }
    for (position, (name, values)) in groups.iter().enumerate() {
        let top = PLOT_TOP + position as f64 * group_height;
        body += &text(PLOT_LEFT - 8.0, top + (group_height - GAP) / 2.0 + 4.0, "end", 12, name);
        for (index, value) in values.iter().enumerate() {
            let Some(value) = *value else { continue };
            let (left, right, y) = (x(value.min(1.0)), x(value.max(1.0)), top + index as f64 * BAR);
            body += &rectangle(left, y, (right - left).max(1.0), BAR - 1.0, colors[index]);
            if suite.contenders[index + 1].is_ours() {
                body += &text(right + 4.0, y + BAR - 1.0, "start", 10, &format!("{value:.1}x"));
            }
        }
    }
    let height = bottom + 10.0;
    // The background keeps the text legible on a dark page.
    let background = rectangle(0.0, 0.0, WIDTH, height, "white");
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' viewBox='0 0 {WIDTH} {height}' \
         font-family='sans-serif'>\n{background}{body}</svg>\n"
    )
}

fn rectangle(x: f64, y: f64, width: f64, height: f64, color: &str) -> String {
    format!("<rect x='{x:.1}' y='{y:.1}' width='{width:.1}' height='{height:.1}' fill='{color}'/>\n")
}

fn text(x: f64, y: f64, anchor: &str, size: u32, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x='{x:.1}' y='{y:.1}' text-anchor='{anchor}' font-size='{size}'>{content}</text>\n")
}
