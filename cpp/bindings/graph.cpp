// Bindings for building and examining a graph.
#include "bindings/bindings.h"
#include "bindings/call.h"
#include "bindings/views.h"
#include "graph/aggregation.h"
#include "graph/cleaning.h"
#include "graph/components.h"
#include "graph/distances.h"
#include "graph/id_table.h"
#include "graph/induced.h"
#include "graph/ordering.h"
#include "graph/pairs.h"
#include "graph/symmetry.h"

namespace gfnn {
namespace {

using namespace py::literals;

CsrArrays to_arrays(OwnedCsr graph) {
  const int64_t nodes = graph.nodes(), entries = graph.view().entries();
  OptionalArray<double> weights;
  if (graph.weights.data()) weights = adopt(std::move(graph.weights), entries);
  return {adopt(std::move(graph.indptr), nodes + 1), adopt(std::move(graph.indices), entries),
          weights};
}

// Cleans the rows that make_rows(team) gives, and hands them to NumPy.
template <class MakeRows>
py::tuple build(MakeRows make_rows, int64_t first_row, const CleaningRules& rules, int threads) {
  Cleaning cleaning;
  GroupedPairs rows = run_on_team(threads, [&](Team& team) {
    GroupedPairs made = make_rows(team);
    cleaning = clean_rows(made.graph, first_row, rules, team);
    return made;
  });
  return py::make_tuple(to_arrays(std::move(rows.graph)), cleaning.repeats, cleaning.loops,
                        rows.one_way, cleaning.conflict);
}

Pairs view_pairs(int64_t nodes, const Array<int32_t>& sources, const Array<int32_t>& targets,
                 const OptionalArray<double>& weights) {
  const int64_t count = sources.size();
  return {nodes,
          count,
          view_positions(sources, count, nodes),
          view_positions(targets, count, nodes),
          view_vector(weights, count),
          /*mirror=*/false,
          /*first_row=*/0,
          /*rows=*/nodes};
}

py::tuple from_pairs(int64_t nodes, const Array<int32_t>& sources, const Array<int32_t>& targets,
                     const OptionalArray<double>& weights, bool mirror, const CleaningRules& rules,
                     int threads, std::optional<std::pair<int64_t, int64_t>> rows) {
  Pairs pairs = view_pairs(nodes, sources, targets, weights);
  const auto [begin, end] = rows.value_or(std::pair<int64_t, int64_t>{0, nodes});
  require(0 <= begin && begin <= end && end <= nodes, "the rows are out of range");
  pairs.mirror = mirror;
  pairs.first_row = begin;
  pairs.rows = end - begin;
  return build([&](Team& team) { return group_pairs(pairs, team); }, begin, rules, threads);
}

using PairArrays = std::tuple<Array<int32_t>, Array<int32_t>, OptionalArray<double>>;

void shelve(const PairArrays& given, const Array<int64_t>& first_rows, Array<int64_t> next_places,
            PairArrays room) {
  const int64_t ranges = next_places.size();
  require(ranges > 0, "there is no range of rows");
  const int64_t* bounds = view_vector(first_rows, ranges + 1);
  const Pairs pairs =
      view_pairs(bounds[ranges], std::get<0>(given), std::get<1>(given), std::get<2>(given));
  auto& [sources, targets, weights] = room;
  const int64_t capacity = sources.size();
  require(
      targets.size() == capacity && (!pairs.weights || (weights && weights->size() == capacity)),
      "the shelves have the wrong shape");
  const Shelves shelves{ranges,
                        capacity,
                        bounds,
                        next_places.mutable_data(),
                        sources.mutable_data(),
                        targets.mutable_data(),
                        weights ? weights->mutable_data() : nullptr};
  run_on_team(1, [&](Team&) { shelve_pairs(pairs, shelves); });
}

Array<int32_t> number_ids(IdTable& table, const Array<int64_t>& ids) {
  const int64_t count = ids.size(), *given = view_vector(ids, count);
  Array<int32_t> numbers(count);
  int32_t* out = numbers.mutable_data();
  run_on_team(1, [&](Team&) { table.number(given, count, out); });
  return numbers;
}

std::vector<int64_t> distances_from(const CsrArrays& arrays, Array<uint8_t> distances,
                                    int most_radius, int64_t most_entries, int threads) {
  const Csr graph = view_csr(arrays);
  view_vector(distances, graph.rows);
  uint8_t* out = distances.mutable_data();
  return run_on_team(threads, [&](Team& team) {
    return measure_distances(graph, out, most_radius, most_entries, team);
  });
}

py::tuple from_rows(const CsrArrays& arrays, const CleaningRules& rules, int threads) {
  const Csr rows = view_csr(arrays);
  return build([&](Team& team) { return GroupedPairs{copy_rows(rows, team), 0}; }, 0, rules,
               threads);
}

CsrArrays induced_part(const CsrArrays& arrays, const Array<int32_t>& nodes,
                       const OptionalArray<bool>& keeps_row, int threads) {
  const Csr graph = view_csr(arrays);
  const int64_t count = nodes.size();
  const int32_t* chosen = view_positions(nodes, count, graph.rows);
  const bool* kept = view_vector(keeps_row, count);
  return to_arrays(
      run_on_team(threads, [&](Team& team) { return induced(graph, chosen, count, kept, team); }));
}

std::optional<Cell> flaw(const CsrArrays& arrays, int threads) {
  const Csr graph = view_csr(arrays);
  return run_on_team(threads, [&](Team& team) { return find_flaw(graph, team); });
}

Csr view_like(const CsrArrays& arrays, const Csr& graph) {
  const Csr other = view_csr(arrays);
  require(other.rows == graph.rows, "the two matrices differ in size");
  return other;
}

bool transposes(const CsrArrays& arrays, const CsrArrays& others, int threads) {
  const Csr graph = view_csr(arrays), other = view_like(others, graph);
  return run_on_team(threads, [&](Team& team) { return are_transposes(graph, other, team); });
}

int64_t one_way(const CsrArrays& arrays, const CsrArrays& transposed, int threads) {
  const Csr graph = view_csr(arrays), transpose = view_like(transposed, graph);
  return run_on_team(threads, [&](Team& team) { return count_one_way(graph, transpose, team); });
}

py::tuple degrees(const CsrArrays& arrays, int threads) {
  const Csr graph = view_csr(arrays);
  Array<double> sums(graph.rows);
  double* out = sums.mutable_data();
  const auto summary = run_on_team(threads, [&](Team& team) { return sum_rows(graph, out, team); });
  return py::make_tuple(sums, summary.least, summary.greatest, summary.total, summary.empty_rows);
}

Array<int32_t> components(const CsrArrays& arrays) {
  const Csr graph = view_csr(arrays);
  Array<int32_t> labels(graph.rows);
  int32_t* out = labels.mutable_data();
  run_on_team(1, [&](Team& team) { label_components(graph, out, team); });
  return labels;
}

py::tuple breadth_first(const CsrArrays& arrays) {
  const Csr graph = view_csr(arrays);
  Array<int32_t> order(graph.rows);
  int32_t* out = order.mutable_data();
  const int64_t depth =
      run_on_team(1, [&](Team& team) { return order_by_distance(graph, out, team); });
  return py::make_tuple(order, depth);
}

py::tuple aggregates(const CsrArrays& arrays) {
  const Csr matrix = view_csr(arrays);
  require(matrix.weights, "the matrix has no values");
  Array<int32_t> labels(matrix.rows);
  int32_t* out = labels.mutable_data();
  const int32_t count = run_on_team(1, [&](Team& team) { return aggregate(matrix, out, team); });
  return py::make_tuple(labels, count);
}

Array<int32_t> community_order(const CsrArrays& arrays, const std::optional<CsrArrays>& transposed,
                               int threads) {
  const Csr graph = view_csr(arrays), transpose = view_like(transposed.value_or(arrays), graph);
  const auto order = run_on_team(threads, [&](Team& team) {
    return order_by_community(graph, transposed ? &transpose : nullptr, team);
  });
  return Array<int32_t>(order.size(), order.data());
}

}  // namespace

void bind_graph(py::module_& module) {
  py::enum_<Merge>(module, "Merge")
      .value("refuse", Merge::kRefuse)
      .value("sum", Merge::kSum)
      .value("max", Merge::kMax)
      .value("mean", Merge::kMean);
  py::class_<CleaningRules>(module, "CleaningRules")
      .def(py::init<bool, Merge, double>(), "keep_loops"_a, "merge"_a, "rounding"_a);
  py::class_<IdTable>(module, "IdTable")
      .def(py::init())
      .def("__len__", &IdTable::size)
      .def("number", number_ids, "ids"_a.noconvert())
      .def("ids", [](const IdTable& table) { return Array<int64_t>(table.size(), table.ids()); });
  module.attr("FAR") = kFar;

  const auto graph = "graph"_a.noconvert(), transpose = "transpose"_a.noconvert();
  module.def("from_pairs", from_pairs, "nodes"_a, "sources"_a.noconvert(), "targets"_a.noconvert(),
             "weights"_a.noconvert(), "mirror"_a, "rules"_a, "threads"_a, "rows"_a = py::none());
  module.def("shelve", shelve, "pairs"_a.noconvert(), "first_rows"_a.noconvert(),
             "next_places"_a.noconvert(), "shelves"_a.noconvert());
  module.def("measure_distances", distances_from, graph, "distances"_a.noconvert(), "most_radius"_a,
             "most_entries"_a, "threads"_a);
  module.def("from_rows", from_rows, graph, "rules"_a, "threads"_a);
  module.def("induced", induced_part, graph, "nodes"_a.noconvert(), "keeps_row"_a.noconvert(),
             "threads"_a);
  module.def("find_flaw", flaw, graph, "threads"_a);
  module.def(
      "count_loops", [](const CsrArrays& rows) { return count_loops(view_csr(rows)); }, graph);
  module.def("are_transposes", transposes, graph, transpose, "threads"_a);
  module.def("count_one_way", one_way, graph, transpose, "threads"_a);
  module.def("degrees", degrees, graph, "threads"_a);
  module.def("components", components, graph);
  module.def("breadth_first", breadth_first, graph);
  module.def("aggregates", aggregates, graph);
  module.def("community_order", community_order, graph, transpose, "threads"_a);
  module.def("ordering_bytes", ordering_bytes, "nodes"_a);
}

}  // namespace gfnn
