#include "lanczos/lapack.h"

#include <sstream>
#include <stdexcept>

namespace gfnn {
namespace {

// What each argument points to: a character, an integer or a double.
constexpr char kDsyevdArguments[] = "ccididdiiii";

// The letter for a type, or '?'. SciPy calls a double `d`, and Cython puts a prefix before that.
char letter_for(const std::string& type, const std::string& integer) {
  if (type == "char *") return 'c';
  if (type == integer + " *") return 'i';
  const std::string suffix = "_d *";
  const bool is_d =
      type.size() > suffix.size() && type.substr(type.size() - suffix.size()) == suffix;
  return is_d || type == "double *" ? 'd' : '?';
}

// A letter for each argument, given the name of the integer type. Empty unless the result is void.
std::string letters_for(const std::string& signature, const std::string& integer) {
  const std::string opening = "void (";
  if (signature.find(opening) != 0 || signature.back() != ')') return "";
  std::istringstream list(signature.substr(opening.size(), signature.size() - opening.size() - 1));
  std::string letters, type;
  while (std::getline(list >> std::ws, type, ',')) letters += letter_for(type, integer);
  return letters;
}

// SciPy's usual builds have `int`. From version 1.18, a build for ILP64 can have `int64_t`.
bool is_wide(const std::string& signature) {
  if (letters_for(signature, "int") == kDsyevdArguments) return false;
  if (letters_for(signature, "int64_t") == kDsyevdArguments) return true;
  throw std::runtime_error("this build of SciPy gives dsyevd the unknown signature '" + signature +
                           "'; install SciPy from PyPI or conda-forge");
}

template <class Int>
std::vector<double> call_dsyevd(void* address, View matrix) {
  using Dsyevd =
      void(const char*, const char*, Int*, double*, Int*, double*, double*, Int*, Int*, Int*, Int*);
  Int size = matrix.rows, stride = matrix.stride, info = 0;
  Int reals = 2 * size * size + 6 * size + 1, integers = 5 * size + 3;  // As LAPACK documents.
  std::vector<double> values(size), real_work(reals);
  std::vector<Int> integer_work(integers);
  reinterpret_cast<Dsyevd*>(address)("V", "L", &size, matrix.data, &stride, values.data(),
                                     real_work.data(), &reals, integer_work.data(), &integers,
                                     &info);
  if (info != 0) throw std::runtime_error("LAPACK's dsyevd failed");
  return values;
}

}  // namespace

Lapack::Lapack(void* dsyevd, const std::string& signature)
    : dsyevd_(dsyevd), is_wide_(is_wide(signature)) {}

std::vector<double> Lapack::eigen(View matrix) const {
  const auto call = is_wide_ ? call_dsyevd<int64_t> : call_dsyevd<int>;
  return call(dsyevd_, matrix);
}

}  // namespace gfnn
