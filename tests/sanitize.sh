#!/usr/bin/env bash
# Usage: sanitize.sh FOLDER address | thread | fuzz SECONDS
# Builds weft in FOLDER with clang's sanitizers and no features, and runs the runtime's tests or the fuzzer.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

# Usage: build SANITIZERS TARGET [FLAGS]  Debian's doctest has a #warning for clang.
build() {
  out=$folder/sanitize-${1%%,*}
  [[ -f $out/build.ninja ]] ||
    CXX=clang++-22 meson setup "$out" "$root" -Db_sanitize="$1" -Db_lundef=false -Db_ndebug=false \
      -Doptimization=0 -Dwerror=true -Dauto_features=disabled -Dtests=enabled \
      -Dcpp_args="-Wno-cpp ${3:-}"
  ninja -C "$out" "$2"
}
build_for_address() {
  build address,undefined "$1" '-fsanitize=fuzzer-no-link -fno-sanitize-recover=all'
}

folder=$1
# The drivers' compilers leak, and their threads are not instrumented. The tests count weft's handles.
export LSAN_OPTIONS=suppressions=$root/tests/support/drivers.leaks:print_suppressions=0
export TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1
# These measure memory, which sanitizers hold back.
slow='--test-case-exclude=a million*,a long loop*'
case $2 in
  address)
    build_for_address tests/runtime-tests
    exec "$out/tests/runtime-tests" "$slow"
    ;;
  thread)
    build thread tests/runtime-tests
    exec "$out/tests/runtime-tests" "$slow"
    ;;
  fuzz)
    build_for_address tests/fuzz
    mkdir -p "$out/corpus"
    number=0
    for seed in '0opencl:cpu@2+2, cuda:h100,opencl:cpu/2' '0=1.5 GiB' \
      "1r = u * u[1, -1]^2; u' = max(2*u - old, 0.5e1) / c + lap(u) * r; old' = u" \
      '2typedef struct { int a; } S;\n#define G global\nint f(S s) { return s.a << 1; }\nkernel void k(G float4* x, S s) { local int y[2]; x[0] = (float4)(1, 2, 3, f(s)); }' \
      '3\x20weft' '4\x03\x03\x02\x01\x02\x00\x02\x01\x02\x00'; do
      number=$((number + 1))
      printf '%b' "$seed" > "$out/corpus/seed$number"
    done
    exec "$out/tests/fuzz" -max_total_time="$3" -timeout=20 -artifact_prefix="$out/" "$out/corpus"
    ;;
  *) exit 2 ;;
esac
