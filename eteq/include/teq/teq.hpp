#pragma once

// All of teq, except what is optional: <teq/onnx.hpp>, <teq/mpi.hpp> and <teq/boost_graph.hpp>.

#include <teq/c_source.hpp>
#include <teq/check.hpp>
#include <teq/compile.hpp>
#include <teq/compute.hpp>
#include <teq/convolution.hpp>
#include <teq/custom.hpp>
#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/evaluate.hpp>
#include <teq/expr.hpp>
#include <teq/graph.hpp>
#include <teq/implicit.hpp>
#include <teq/io.hpp>
#include <teq/layers.hpp>
#include <teq/linalg.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/optimizer.hpp>
#include <teq/parse.hpp>
#include <teq/pointwise.hpp>
#include <teq/print.hpp>
#include <teq/random.hpp>
#include <teq/reduce.hpp>
#include <teq/session.hpp>
#include <teq/simplify.hpp>
#include <teq/sparse.hpp>
#include <teq/tensor.hpp>
#include <teq/transform.hpp>
#include <teq/variable.hpp>
#include <teq/version.hpp>
#include <teq/view.hpp>
