//! Loops and branches.

use crate::proto::{Attribute, ValueInfo};
use crate::{Graph, Kind, Operand, Value};

impl<'g> Value<'g> {
    /// The result of so many `turns`, each of which takes its number and the result so far.
    pub fn fold(
        self,
        kind: Kind,
        turns: impl Operand<'g>,
        step: impl FnOnce(Self, Self) -> Self,
    ) -> Self {
        let (graph, state) = (self.graph, self.graph.fresh());
        graph.repeat(turns.value(graph), Some((self, state)), kind, |turn| step(turn, state))
    }

    /// `yes` if any entry of this matrix is true, and else `no`. Only one of them is computed.
    pub fn if_any(self, kind: Kind, yes: impl FnOnce() -> Self, no: Self) -> Self {
        let yes = self.graph.nested(Vec::new(), [kind], || [yes()]);
        let no = self.graph.nested(Vec::new(), [kind], || [no]);
        let branches =
            vec![Attribute::graph("then_branch", yes), Attribute::graph("else_branch", no)];
        self.cast(Kind::Int64).apply("ReduceSum", &[]).above(0).with("If", &[], branches)
    }

    /// The `width` doubles that `work` makes of each row of this, for at `most` so many rows at a
    /// time. It is given their positions.
    pub fn in_batches(self, most: usize, width: usize, work: impl FnOnce(Self) -> Self) -> Self {
        let (graph, rows) = (self.graph, self.count().reshape([]));
        let size = rows.min(most as i64).max(1);
        let within = graph.add("Range", &[0.value(graph), size, 1.value(graph)], Vec::new());
        // All batches must have one shape, so the last row fills up the last.
        let batch = |turn: Self| work((turn * size + within).min(rows - 1));
        let batches = graph.repeat((rows + size - 1) / size, None, Kind::Double, batch);
        batches.reshape([-1, width as i64]).first(self.count())
    }
}

impl Graph {
    /// A loop that either carries a value, given as its start and its name inside, or stacks its results.
    fn repeat<'g>(
        &'g self,
        turns: Value<'g>,
        carried: Option<(Value<'g>, Value<'g>)>,
        kind: Kind,
        step: impl FnOnce(Value<'g>) -> Value<'g>,
    ) -> Value<'g> {
        let (turn, goes_on) = (self.fresh(), self.fresh());
        let scalar = |value, kind| ValueInfo::new(self.name(value), kind, Some(&[]));
        let mut inputs = vec![scalar(turn, Kind::Int64), scalar(goes_on, Kind::Bool)];
        inputs.extend(carried.map(|(_, state)| ValueInfo::new(self.name(state), kind, None)));
        let body = self.nested(inputs, [Kind::Bool, kind], || [goes_on, step(turn)]);
        let always = 1.value(self).cast(Kind::Bool);
        let given =
            Vec::from_iter([turns, always].into_iter().chain(carried.map(|(start, _)| start)));
        self.add("Loop", &given, vec![Attribute::graph("body", body)])
    }
}
