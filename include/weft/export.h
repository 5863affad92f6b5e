#pragma once

/// Marks what a shared library exports.
#define WEFT_API __attribute__((visibility("default")))
