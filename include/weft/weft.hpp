#pragma once

#include "weft/blas.hpp"
#include "weft/context.hpp"
#include "weft/dense.hpp"
#include "weft/sparse.hpp"
#include "weft/stencil.hpp"
#include "weft/update.hpp"
