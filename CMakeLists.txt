cmake_minimum_required(VERSION 3.20)
project(gfnn_fast LANGUAGES CXX)

option(GFNN_WERROR "Treat compiler warnings as errors" OFF)
set(GFNN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# Link-time optimisation could move AVX code out of the kernels that check for it.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
add_compile_options(-Wall -Wextra -fno-math-errno $<$<BOOL:${GFNN_WERROR}>:-Werror>)
if(GFNN_SANITIZE)
  add_compile_options(-fsanitize=${GFNN_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=${GFNN_SANITIZE})
endif()

include_directories(cpp)
find_package(Threads REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS cpp/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "/kernel.cpp$")
pybind11_add_module(_native NO_EXTRAS ${sources})
target_link_libraries(_native PRIVATE Threads::Threads)

# The kernels are built once for each instruction set. hop/kernel.cpp says why the compiler must not
# fuse multiply-adds. They are vectorised by hand; the compiler's attempt halves one column's speed.
function(add_kernels name)
  add_library(${name} OBJECT cpp/hop/kernel.cpp cpp/blocks/kernel.cpp)
  target_compile_definitions(${name} PRIVATE GFNN_KERNEL=${name}_kernel GFNN_BLOCKS=${name}_blocks)
  target_compile_options(${name} PRIVATE -ffp-contract=off -fno-tree-vectorize ${ARGN})
  target_link_libraries(_native PRIVATE ${name})
endfunction()

add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 -mavx2 -mfma -mf16c)
  add_kernels(avx512 -mavx512f -mavx2 -mfma -mf16c)
  target_compile_definitions(_native PRIVATE GFNN_X86)
endif()

install(TARGETS _native DESTINATION gfnn_fast)
