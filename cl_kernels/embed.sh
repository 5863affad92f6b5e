#!/bin/sh
# Usage: embed.sh FILE...  Prints each kernel file as a C++ pair of its path and its text.
set -eu
for file; do
  printf '{"%s", R"weft_file(' "${file##*cl_kernels/}"
  cat "$file"
  printf ')weft_file"},\n'
done
