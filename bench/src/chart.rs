//! A bar chart of times on a logarithmic axis, as SVG.

use std::fmt::Write;

const COLOURS: [&str; 4] = ["#0b6e4f", "#6fcf97", "#9a9a9a", "#e0a800"];
const WIDTH: f64 = 760.0;
const LEFT: f64 = 110.0;
const TOP: f64 = 64.0;
const BAR: f64 = 11.0;
/// The axis starts at 10 to this power, in milliseconds, and has this many decades.
const AXIS: (i32, i32) = (-2, 6);
const DECADE: f64 = 96.0;

/// A name, and the milliseconds of each series.
pub type Group = (&'static str, Vec<f64>);

fn x_of(milliseconds: f64) -> f64 {
    LEFT + (milliseconds.log10() - f64::from(AXIS.0)).clamp(0.0, AXIS.1.into()) * DECADE
}

fn label(svg: &mut String, (x, y): (f64, f64), style: &str, text: &str) -> std::fmt::Result {
    let text = text.replace('&', "&amp;").replace('<', "&lt;");
    writeln!(svg, r#"<text x="{x:.0}" y="{y:.0}" {style}>{text}</text>"#)
}

fn bar(svg: &mut String, (x, y): (f64, f64), width: f64, colour: &str) -> std::fmt::Result {
    writeln!(svg, r#"<rect x="{x:.0}" y="{y:.0}" width="{width:.0}" height="{}" fill="{colour}"/>"#, BAR - 1.0)
}

pub fn draw(title: &str, series: &[String], groups: &[Group]) -> Result<String, std::fmt::Error> {
    let pitch = BAR * (series.len() + 1) as f64;
    let (bottom, mut svg) = (TOP + pitch * groups.len() as f64, String::new());
    writeln!(
        svg,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{}" font-family="sans-serif" font-size="12">"#,
        bottom + 24.0
    )?;
    writeln!(svg, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
    label(&mut svg, (LEFT, 20.0), r#"font-weight="bold""#, title)?;
    for (nth, (name, colour)) in series.iter().zip(COLOURS.iter().cycle()).enumerate() {
        let x = LEFT + 150.0 * nth as f64;
        bar(&mut svg, (x, 35.0), BAR, colour)?;
        label(&mut svg, (x + 16.0, 44.0), "", name)?;
    }
    for tick in (AXIS.0..=AXIS.0 + AXIS.1).map(|power| 10f64.powi(power)) {
        writeln!(svg, r##"<path d="M{:.0} {}V{bottom}" stroke="#ddd"/>"##, x_of(tick), TOP - 6.0)?;
        label(&mut svg, (x_of(tick), bottom + 14.0), r#"text-anchor="middle""#, &format!("{tick} ms"))?;
    }
    for (nth, (name, times)) in groups.iter().enumerate() {
        let top = TOP + pitch * nth as f64;
        label(&mut svg, (LEFT - 8.0, top + pitch / 2.0), r#"text-anchor="end""#, name)?;
        for (nth, (&time, colour)) in times.iter().zip(COLOURS.iter().cycle()).enumerate() {
            let (y, decimals) = (top + BAR * nth as f64, usize::from(time < 10.0) + usize::from(time < 1.0));
            bar(&mut svg, (LEFT, y), x_of(time) - LEFT, colour)?;
            label(&mut svg, (x_of(time) + 4.0, y + 9.0), r#"font-size="10""#, &format!("{time:.decimals$}"))?;
        }
    }
    Ok(svg + "</svg>\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn ten_times_the_time_is_one_decade_longer_and_names_stay_text() {
        let svg = super::draw("a<b", &["x".into(), "y".into()], &[("query", vec![1.0, 10.0])]).unwrap();
        assert!(["width=\"192\"", "width=\"288\"", "a&lt;b"].iter().all(|part| svg.contains(part)), "{svg}");
    }
}
