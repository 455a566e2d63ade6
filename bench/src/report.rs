//! The times of all engines, with ratios and geometric means against the first.

use crate::data::Data;
use crate::library::Times;
use crate::workloads::Workload;

const HEADER: [&str; 6] = ["engine", "workload", "first_ms", "warm_ms", "first_ratio", "warm_ratio"];

const MEANS: [(&str, Data); 3] =
    [("geometric-mean", Data::Plain), ("reports-mean", Data::Sales), ("wide-mean", Data::Wide)];

/// A workload, and its times unless the engine does not implement it.
type Measured = (&'static Workload, Option<Times>);

#[derive(Default)]
pub struct Report {
    engines: Vec<(String, Vec<Measured>)>,
}

fn geometric_mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp())
}

fn figure(value: Option<f64>, decimals: usize) -> String {
    value.map(|value| format!("{value:.decimals$}")).unwrap_or_default()
}

impl Report {
    /// The first engine added is the one that the others are compared with.
    pub fn add(&mut self, engine: &str, measured: Vec<Measured>) {
        self.engines.push((engine.into(), measured));
    }

    fn rows(&self) -> Vec<[String; 6]> {
        let mut rows = vec![HEADER.map(String::from)];
        for (index, (engine, measured)) in self.engines.iter().enumerate() {
            let mut means = MEANS.map(|(name, data)| (name, data, Vec::new(), Vec::new()));
            let mut push = |name: &str, [first, warm]: [String; 2], [first_ratio, warm_ratio]: [Option<f64>; 2]| {
                rows.push([engine.clone(), name.into(), first, warm, figure(first_ratio, 2), figure(warm_ratio, 2)]);
            };
            for &(workload, times) in measured {
                let Some(times) = times else {
                    push(workload.name, [String::new(), "not implemented".into()], [None; 2]);
                    continue;
                };
                let base = self.engines[0].1.iter().find(|(other, _)| index > 0 && other.name == workload.name);
                let base = base.and_then(|&(_, times)| times);
                let first_ratio = base.and_then(|base| Some(times.first? / base.first?));
                let warm_ratio = base.map(|base| times.warm / base.warm);
                if let Some((.., first_ratios, warm_ratios)) = means.iter_mut().find(|mean| mean.1 == workload.data) {
                    first_ratios.extend(first_ratio.filter(|_| workload.scans));
                    warm_ratios.extend(warm_ratio.filter(|_| workload.is_query()));
                }
                let milliseconds = [times.first, Some(times.warm)].map(|time| figure(time.map(|time| time * 1e3), 3));
                push(workload.name, milliseconds, [first_ratio, warm_ratio]);
            }
            for (name, _, first_ratios, warm_ratios) in means.into_iter().filter(|mean| !mean.3.is_empty()) {
                push(name, Default::default(), [geometric_mean(&first_ratios), geometric_mean(&warm_ratios)]);
            }
        }
        rows
    }

    /// The scans of `bench.dbf`: the first engine's first and warm times, and the warm ones of the others.
    pub fn chart(&self, title: &str) -> Result<String, std::fmt::Error> {
        let Some((own, measured)) = self.engines.first() else { return Ok(String::new()) };
        let warm = self.engines.iter().map(|(engine, _)| format!("{engine}, warm"));
        let series: Vec<_> = [format!("{own}, first query")].into_iter().chain(warm).collect();
        let group = |&(workload, times): &Measured| {
            let warm = |(_, measured): &(_, Vec<Measured>)| {
                Some(measured.iter().find(|one| one.0.name == workload.name)?.1?.warm)
            };
            let seconds = [times?.first].into_iter().chain(self.engines.iter().map(warm));
            Some((workload.name, seconds.map(|time| Some(time? * 1e3)).collect::<Option<_>>()?))
        };
        let scans = measured.iter().filter(|(workload, _)| workload.scans && workload.data == Data::Plain);
        crate::chart::draw(title, &series, &scans.filter_map(group).collect::<Vec<_>>())
    }

    pub fn csv(&self) -> String {
        let quoted = |cell: String| {
            if cell.contains([',', '"', '\n', '\r']) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
        };
        self.rows().into_iter().map(|row| row.map(quoted).join(",") + "\n").collect()
    }

    pub fn text(&self) -> String {
        let rows = self.rows();
        let widths: [_; 6] = std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).fold(0, usize::max));
        let line = |row: &[String; 6]| {
            let cells = row.iter().zip(widths).enumerate();
            let cells = cells.map(|(column, (cell, width))| match column {
                0 | 1 => format!("{cell:<width$}  "),
                _ => format!("{cell:>width$}  "),
            });
            cells.collect::<String>().trim_end().to_owned() + "\n"
        };
        rows.iter().map(line).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::WORKLOADS;

    #[test]
    fn means_cover_queries_and_leave_the_count_out_of_first_runs() {
        let times = |first, warm| Some(Times { first, warm });
        let mut report = Report::default();
        let ours = [None, times(Some(1.0), 1.0), times(Some(1.0), 1.0)];
        let theirs = [times(None, 5.0), times(Some(0.5), 2.0), times(Some(30.0), 8.0)];
        report.add("apace", WORKLOADS.iter().zip(ours).collect());
        report.add("a,b", WORKLOADS.iter().zip(theirs).collect());
        let expected = [
            "engine,workload,first_ms,warm_ms,first_ratio,warm_ratio",
            "apace,create,,not implemented,,",
            "apace,count,1000.000,1000.000,,",
            "apace,count-tag,1000.000,1000.000,,",
            "\"a,b\",create,,5000.000,,",
            "\"a,b\",count,500.000,2000.000,0.50,2.00",
            "\"a,b\",count-tag,30000.000,8000.000,30.00,8.00",
            "\"a,b\",geometric-mean,,,30.00,4.00",
        ];
        assert_eq!(report.csv().lines().collect::<Vec<_>>(), expected);
    }
}
