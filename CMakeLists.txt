cmake_minimum_required(VERSION 3.18)
project(opbench LANGUAGES CXX)

option(OPBENCH_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CSRC ${CMAKE_CURRENT_SOURCE_DIR}/opbench/kernels/csrc)

find_package(Threads REQUIRED)

# Every path must give the same bits, so no fused multiply-add and no fast-math.
add_library(opbench_flags INTERFACE)
target_include_directories(opbench_flags INTERFACE ${CSRC})
target_compile_options(opbench_flags INTERFACE
  -ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wno-psabi $<$<BOOL:${OPBENCH_WERROR}>:-Werror>)

file(GLOB CORE_SOURCES CONFIGURE_DEPENDS ${CSRC}/*.cpp)
add_library(opbench_core STATIC ${CORE_SOURCES})
target_link_libraries(opbench_core PUBLIC opbench_flags Threads::Threads)

# kernels/table.cpp gets every loop's header from here, so a new header needs no #include.
file(GLOB LOOP_HEADERS CONFIGURE_DEPENDS ${CSRC}/kernels/*.h)
list(TRANSFORM LOOP_HEADERS PREPEND --include= OUTPUT_VARIABLE INCLUDE_LOOPS)

# Only kernels/table.cpp sees instruction-set flags; the rest runs on any CPU of the family.
function(add_instruction_set name)
  add_library(opbench_${name} OBJECT ${CSRC}/kernels/table.cpp)
  target_link_libraries(opbench_${name} PRIVATE opbench_flags)
  target_compile_options(opbench_${name} PRIVATE ${ARGN} ${INCLUDE_LOOPS})
  target_compile_definitions(opbench_${name} PRIVATE
    OPBENCH_TARGET=${name} OPBENCH_SIMD_HEADER="simd/${name}.h")
  target_sources(opbench_core PRIVATE $<TARGET_OBJECTS:opbench_${name}>)
  string(TOUPPER ${name} upper)
  target_compile_definitions(opbench_core PRIVATE OPBENCH_HAS_${upper})
endfunction()

add_instruction_set(scalar -fno-tree-vectorize -fno-tree-slp-vectorize)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(avx2 -mavx2 -mf16c)
  add_instruction_set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64")
  add_instruction_set(neon)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^arm")
  add_instruction_set(neon -mfpu=neon)
endif()

# These files register themselves, so they stay out of the static library: the linker would drop
# them there, as nothing refers to them. OPBENCH_PYTHON picks their bindings or standalone calls.
file(GLOB OPERATIONS CONFIGURE_DEPENDS ${CSRC}/operations/*.cpp)

if(SKBUILD)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
  find_package(nanobind CONFIG REQUIRED)
  file(GLOB BINDING_SOURCES CONFIGURE_DEPENDS ${CSRC}/python/*.cpp)
  nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS ${BINDING_SOURCES} ${OPERATIONS})
  set_target_properties(_native PROPERTIES UNITY_BUILD OFF)  # Its files reuse private names.
  target_compile_definitions(_native PRIVATE OPBENCH_PYTHON)
  target_link_libraries(_native PRIVATE opbench_core Python::NumPy)
  if(APPLE)
    # The interpreter provides these, and nanobind's list of such symbols lacks them.
    target_link_options(_native PRIVATE -Wl,-U,_PyTraceMalloc_Track -Wl,-U,_PyTraceMalloc_Untrack)
  endif()
  install(TARGETS _native LIBRARY DESTINATION opbench/kernels)
  install(DIRECTORY configs DESTINATION opbench)
else()
  file(GLOB STANDALONE_SOURCES CONFIGURE_DEPENDS ${CSRC}/standalone/*.cpp)
  add_executable(opbench-kernels ${STANDALONE_SOURCES} ${OPERATIONS})
  target_link_libraries(opbench-kernels PRIVATE opbench_core)
endif()
