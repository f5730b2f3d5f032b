//! Findings as JSON. Everything is serialised where it lies, because tables can hold millions of facts.

use quad_passes::report::{BlockFacts, Cell, Facts, Findings, Flow, InOut, Subject, Table};
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

/// One member of the `functions` array.
pub(super) fn function(name: &str, findings: &Findings, subject: &Subject<'_>) -> String {
    let flow = findings.flow.as_ref();
    let function = FunctionJson {
        name,
        blocks: flow.map(|flow| flow.blocks.iter().map(|block| BlockJson::new(block, subject)).collect()),
        steps: flow.filter(|_| subject.request.steps).map(|flow| steps(flow, subject)),
        tables: Json(&findings.tables[..]),
    };
    serde_json::to_string(&function).expect("every key is a string")
}

#[derive(Serialize)]
struct FunctionJson<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    blocks: Option<Vec<BlockJson<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Vec<RoundJson<'a>>>,
    #[serde(flatten)]
    tables: Json<'a, [Table]>,
}

#[derive(Serialize)]
struct BlockJson<'a> {
    label: &'a str,
    #[serde(rename = "gen", skip_serializing_if = "Option::is_none")]
    generated: Option<Json<'a, Facts>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kill: Option<Json<'a, Facts>>,
    #[serde(flatten)]
    facts: Json<'a, InOut>,
    #[serde(skip_serializing_if = "Option::is_none")]
    quads: Option<Vec<QuadJson<'a>>>,
}

#[derive(Serialize)]
struct QuadJson<'a> {
    quad: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    number: Option<usize>,
    line: Option<usize>,
    #[serde(flatten)]
    facts: Json<'a, InOut>,
}

#[derive(Serialize)]
struct RoundJson<'a> {
    round: usize,
    changed: bool,
    blocks: Vec<BlockJson<'a>>,
}

impl<'a> BlockJson<'a> {
    fn bare(label: &'a str, facts: &'a InOut) -> Self {
        BlockJson { label, generated: None, kill: None, facts: Json(facts), quads: None }
    }

    fn new(found: &'a BlockFacts, subject: &'a Subject<'_>) -> Self {
        let quads = found.quads.iter().map(|(id, facts)| QuadJson {
            quad: subject.printer().quad(*id),
            number: subject.source_number(*id),
            line: subject.line(*id),
            facts: Json(facts),
        });
        BlockJson {
            generated: found.gen_kill.as_ref().map(|[generated, _]| Json(generated)),
            kill: found.gen_kill.as_ref().map(|[_, killed]| Json(killed)),
            quads: subject.request.per_quad.then(|| quads.collect()),
            ..BlockJson::bare(subject.block(found.block), &found.facts)
        }
    }
}

fn steps<'a>(flow: &'a Flow, subject: &'a Subject<'_>) -> Vec<RoundJson<'a>> {
    let last = flow.rounds.len() - 1;
    let block = |(block, facts, _)| BlockJson::bare(subject.block(block), facts);
    (1..=last)
        .map(|round| RoundJson {
            round,
            changed: round < last,
            blocks: flow.round(round).map(block).collect(),
        })
        .collect()
}

/// Gives a JSON form to the types of `quad_passes`, which does not depend on serde.
pub(crate) struct Json<'a, T: ?Sized>(pub(crate) &'a T);

impl Serialize for Json<'_, Facts> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter())
    }
}

impl Serialize for Json<'_, InOut> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("in", Json(&self.0.before)), ("out", Json(&self.0.after))])
    }
}

impl Serialize for Json<'_, Cell> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Cell::Empty => serializer.serialize_none(),
            Cell::Flag(flag) => flag.serialize(serializer),
            Cell::Number(number) => number.serialize(serializer),
            Cell::Text(text) => text.serialize(serializer),
            Cell::Facts(facts) => Json(facts).serialize(serializer),
            Cell::List(items) => serializer.collect_seq(items.iter().map(Json)),
        }
    }
}

impl Serialize for Json<'_, [Table]> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for table in self.0.iter().filter(|table| !table.is_for_readers) {
            let rows: Vec<_> = table.rows.iter().map(|row| RowJson(table.columns, &row.cells)).collect();
            map.serialize_entry(table.name, &rows)?;
        }
        map.end()
    }
}

struct RowJson<'a>(&'a [&'a str], &'a [Cell]);

impl Serialize for RowJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1.iter().map(Json)))
    }
}
