// Bindings for plans, operators and recurrences.
#include <array>

#include "bindings/bindings.h"
#include "bindings/call.h"
#include "bindings/views.h"
#include "hop/dispatch.h"
#include "hop/dots.h"
#include "hop/recurrence.h"

namespace gfnn {
namespace {

using namespace py::literals;
using StepList = std::vector<std::array<double, 3>>;

// The plain C++ types point into NumPy arrays. These hold the arrays for as long as they do.
struct HeldPlan {
  py::tuple arrays;
  Plan plan;
};
struct HeldOperator {
  OptionalArray<double> diagonal, sum_scale, panel_scale;
  Operator op;
  PanelFormat format;
};

void require_item_bytes(int item_bytes) {
  require(item_bytes == sizeof(float) || item_bytes == sizeof(double), "items have 4 or 8 bytes");
}

PlanShape plan_shape(const Csr& graph, bool renumbered, int zone_nodes, int item_bytes) {
  require_item_bytes(item_bytes);
  require(0 <= zone_nodes && zone_nodes <= kMostZoneNodes, "a zone has at most 65,536 nodes");
  const int weight_bytes = graph.weights ? item_bytes : 0;
  return {graph.rows, graph.columns, graph.entries(), weight_bytes, renumbered, zone_nodes};
}

HeldPlan make_plan(const CsrArrays& arrays, const Array<double>& row_sums,
                   const OptionalArray<int32_t>& order, int zone_nodes, int item_bytes, int threads,
                   std::optional<int64_t> columns, const OptionalArray<int32_t>& source_positions) {
  const Csr graph = view_csr(arrays, columns);
  require(source_positions ? order.has_value() : !order || graph.rows == graph.columns,
          "a rectangular matrix renumbers both its rows and its columns, or neither");
  const int32_t* sources =
      source_positions ? view_positions(*source_positions, graph.columns, graph.columns) : nullptr;
  const PlanShape shape = plan_shape(graph, order.has_value(), zone_nodes, item_bytes);
  const double* sums = view_vector(row_sums, graph.rows);
  const int32_t* nodes = order ? view_positions(*order, graph.rows, graph.rows) : nullptr;
  return {py::make_tuple(arrays, order, source_positions), run_on_team(threads, [&](Team& team) {
            return Plan(graph, sums, nodes, sources, shape, team);
          })};
}

HeldPlan adopt_plan(const Array<int32_t>& order, const Array<int32_t>& positions,
                    const Array<int64_t>& indptr, const Array<int32_t>& indices,
                    const std::optional<py::array>& shares) {
  const Csr graph = view_csr({indptr, indices, std::nullopt});
  const int64_t nodes = graph.rows;
  const Rows rows{graph.indptr, graph.indices,
                  shares ? view_floats(*shares, graph.entries()) : nullptr, nullptr,
                  graph.entries()};
  const int weight_bytes = shares ? shares->itemsize() : 0;
  const PlanShape shape{nodes, nodes, graph.entries(), weight_bytes, true, /*zone_nodes=*/0};
  return {py::make_tuple(order, positions, indptr, indices, shares),
          Plan(rows, view_positions(order, nodes, nodes), view_positions(positions, nodes, nodes),
               shape)};
}

// Fills `out` with the sources, or with the shares, of some renumbered rows. The caller vouches
// that `positions` and `indptr` belong to `order`, since checking would cost a pass for each call.
void lay_out(const CsrArrays& arrays, const Array<double>& row_sums, const Array<int32_t>& order,
             const Array<int32_t>& positions, const Array<int64_t>& indptr, int64_t begin,
             int64_t end, py::array out, int threads) {
  const Csr graph = view_csr(arrays);
  const Renumbered matrix{graph, view_vector(row_sums, graph.rows), view_vector(order, graph.rows),
                          view_vector(positions, graph.rows), view_vector(indptr, graph.rows + 1)};
  require(0 <= begin && begin <= end && end <= graph.rows, "the rows are out of range");
  const int64_t entries = matrix.indptr[end] - matrix.indptr[begin];
  require(out.writeable(), "an output is read-only");
  int32_t* sources = nullptr;
  char* shares = nullptr;
  if (py::isinstance<Array<int32_t>>(out)) {
    sources = const_cast<int32_t*>(view_vector(out.cast<Array<int32_t>>(), entries));
  } else {
    require(graph.weights, "the graph has no weights");
    shares = view_floats(out, entries);
  }
  const int bytes = out.itemsize();
  run_on_team(threads,
              [&](Team& team) { lay_rows(matrix, begin, end, sources, shares, bytes, team); });
}

int64_t plan_bytes(const CsrArrays& graph, bool renumbered, int zone_nodes, int item_bytes,
                   std::optional<int64_t> columns) {
  return Plan::bytes(plan_shape(view_csr(graph, columns), renumbered, zone_nodes, item_bytes));
}

HeldOperator make_operator(const HeldPlan& held, const OptionalArray<double>& diagonal,
                           const Array<double>& sum_scale, const OptionalArray<double>& panel_scale,
                           int item_bytes, int row_bytes, int64_t cache_bytes) {
  const PlanShape& shape = held.plan.shape();
  require_item_bytes(item_bytes);
  require(!shape.weight_bytes || shape.weight_bytes == item_bytes,
          "the plan's weights have another type than the panels");
  require(row_bytes >= item_bytes && row_bytes == padded_row_bytes(row_bytes),
          "the kernel has no panel row of this size");
  require(!diagonal || shape.rows == shape.columns, "only a square matrix has a diagonal");
  const Operator op{&held.plan, view_vector(diagonal, shape.rows),
                    view_vector(sum_scale, shape.rows), view_vector(panel_scale, shape.columns)};
  return {diagonal, sum_scale, panel_scale, op,
          PanelFormat{chosen_instruction_set().factory, item_bytes, row_bytes, cache_bytes}};
}

Polynomials make_polynomials(const StepList& listed,
                             const std::vector<std::vector<double>>& coefficients) {
  std::vector<Step> steps;
  for (const auto& [identity, slope, previous] : listed) {
    steps.push_back({identity, slope, previous});
  }
  require(steps.empty() || steps[0].previous == 0, "the first step has no previous term");
  return Polynomials(std::move(steps), coefficients);
}

// Several lanes work side by side, and a single one has all the threads.
bool apply(const std::vector<Recurrence*>& lanes, const py::array& x,
           const std::vector<py::array>& outputs, const OptionalArray<int32_t>& rows,
           const OptionalArray<uint8_t>& distances, size_t radius, bool checks_finite, int threads,
           py::handle report) {
  require(!lanes.empty() && lanes[0], "there is no recurrence");
  Recurrence& recurrence = *lanes[0];
  for (auto lane = lanes.begin() + 1; lane != lanes.end(); ++lane) {
    require(*lane && (*lane)->does_the_same_as(recurrence) &&
                std::find(lanes.begin(), lane, *lane) == lane,
            "lanes must be separate recurrences that do the same");
  }
  const int64_t nodes = recurrence.nodes(), height = rows ? rows->size() : nodes;
  const Matrix input = view_matrix(x, recurrence.sources());
  const int32_t* chosen = rows ? view_positions(*rows, height, nodes) : nullptr;
  require(!outputs.empty() && outputs.size() == recurrence.output_count(),
          "each polynomial needs one output");
  std::vector<Matrix> views;
  for (const py::array& output : outputs) {
    views.push_back(view_matrix(output, height));
    require(views.back().columns == input.columns, "an output has the wrong shape");
    require(output.writeable(), "an output is read-only");
  }
  const Recurrence::Options options{chosen, checks_finite, /*reports_progress=*/true,
                                    view_vector(distances, nodes), radius};
  const auto work = [&](Team& team) {
    return lanes.size() > 1 ? apply_side_by_side(lanes, input, views, options, team)
                            : recurrence.apply(input, views, options, team);
  };
  return run_on_team(threads, work, report);
}

bool dots(const HeldOperator& held, const Polynomials& polynomials, const py::array& x,
          const std::vector<int64_t>& orders, bool of_rows, Array<double> totals, int threads,
          py::handle report) {
  require(held.op.diagonal, "dot products need a square operator");
  const Matrix input = view_matrix(x, held.op.plan->shape().rows);
  const int64_t hops = polynomials.steps.size(), order_count = orders.size();
  require(std::is_sorted(orders.begin(), orders.end()) &&
              (orders.empty() || (orders.front() >= 0 && orders.back() <= 2 * hops)),
          "orders must rise from 0 to twice the number of steps");
  require(totals.ndim() == 2 && totals.shape(0) == order_count &&
              totals.shape(1) == (of_rows ? input.rows : input.columns),
          "the totals have the wrong shape");
  double* out = totals.mutable_data();
  const DotsOf which = of_rows ? DotsOf::kRows : DotsOf::kColumns;
  const auto work = [&](Team& team) {
    return add_dots(held.op, held.format, polynomials.steps, input, orders, which, out, team);
  };
  return run_on_team(threads, work, report);
}

}  // namespace

void bind_hop(py::module_& module) {
  module.attr("MOST_ZONE_NODES") = kMostZoneNodes;
  module.attr("WIDEST_ROW_BYTES") = kWidestRowBytes;
  module.def("padded_row_bytes", padded_row_bytes, "bytes"_a);
  module.def("chosen_instruction_set", [] { return chosen_instruction_set().name; });
  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    for (const InstructionSet& set : instruction_sets()) names.push_back(set.name);
    return names;
  });

  module.def("round_totals", [] {
    const RoundTotals& totals = round_totals();
    return std::tuple(totals.rounds, totals.tasks, totals.seconds);
  });

  module.def("lay_out", lay_out, "graph"_a.noconvert(), "row_sums"_a.noconvert(),
             "order"_a.noconvert(), "positions"_a.noconvert(), "indptr"_a.noconvert(), "begin"_a,
             "end"_a, "out"_a.noconvert(), "threads"_a);

  py::class_<HeldPlan>(module, "Plan")
      .def(py::init(&make_plan), "graph"_a.noconvert(), "row_sums"_a.noconvert(),
           "order"_a.noconvert(), "zone_nodes"_a, "item_bytes"_a, "threads"_a,
           "columns"_a = py::none(), "source_positions"_a.noconvert() = py::none())
      .def_static("adopt", adopt_plan, "order"_a.noconvert(), "positions"_a.noconvert(),
                  "indptr"_a.noconvert(), "indices"_a.noconvert(), "shares"_a.noconvert())
      .def_static("bytes", plan_bytes, "graph"_a.noconvert(), "renumbered"_a, "zone_nodes"_a,
                  "item_bytes"_a, "columns"_a = py::none());

  py::class_<Polynomials>(module, "Polynomials")
      .def(py::init(&make_polynomials), "steps"_a, "coefficients"_a);

  py::class_<HeldOperator>(module, "Operator")
      .def(py::init(&make_operator), "plan"_a, "diagonal"_a.noconvert(), "sum_scale"_a.noconvert(),
           "panel_scale"_a.noconvert(), "item_bytes"_a, "row_bytes"_a, "cache_bytes"_a,
           py::keep_alive<1, 2>())
      .def("add_dots", dots, "polynomials"_a, "x"_a.noconvert(), "orders"_a, "of_rows"_a,
           "totals"_a.noconvert(), "threads"_a, "report"_a);

  py::class_<Recurrence>(module, "Recurrence")
      .def(py::init([](const HeldOperator& held, const Polynomials& polynomials) {
             require(held.op.diagonal || polynomials.is_one_product(),
                     "a rectangular operator has no powers");
             return Recurrence(held.op, polynomials, held.format);
           }),
           "operator"_a, "polynomials"_a, py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def_static("bytes", &Recurrence::bytes, "polynomials"_a, "nodes"_a, "sources"_a, "tiled"_a,
                  "row_bytes"_a);
  module.def("apply", apply, "lanes"_a, "x"_a.noconvert(), "outputs"_a.noconvert(),
             "rows"_a.noconvert(), "distances"_a.noconvert(), "radius"_a, "checks_finite"_a,
             "threads"_a, "report"_a);
}

}  // namespace gfnn
