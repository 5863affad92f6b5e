#!/usr/bin/env bash
# Usage: check.sh STEP  Runs one of the last four functions in the current folder, which is empty.
# The programs and build files come from the docs.
set -euxo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
quick=(-Doptimization=0 -Dwerror=true)

# Prints the first block of a language in a page.
block() {
  awk -v start='```'"$2" '$0 == start { within = 1; next } within && /^```/ { exit } within' "$root/$1"
}

write_programs() {
  block README.md cpp > main.cpp
  block docs/c.md c > main.c
  block docs/c.md fortran > main.f90
}

solves() { "$@" | grep -x ' *1 *2 *3 *4 *'; }

# A repository of the files as they are now.
commit_tree() {
  git init --quiet --initial-branch=main "$1"
  git -C "$1" --work-tree="$root" add .gitignore '[!.]*'
  git -C "$1" -c user.name=weft -c user.email= commit --quiet --message=weft
  git -C "$1" reset --quiet --hard
}

# Installs a build, moves it, and builds the programs through pkg-config and CMake.
use_install() {
  meson install -C "$1" --no-rebuild --quiet --destdir "$PWD/staged"
  mv "$(dirname "$(find staged -type d -name include)")" moved
  local libraries
  libraries=$PWD/$(dirname "$(find moved -type d -name pkgconfig)")
  moved/bin/weft --version
  write_programs

  block docs/install.md cmake > CMakeLists.txt
  echo 'enable_language(C)
        add_executable(in_c main.c)
        target_link_libraries(in_c weft::weft)' >> CMakeLists.txt
  if [[ -f $libraries/pkgconfig/weft-mpi.pc ]]; then
    echo '#include <weft/mpi.hpp>
          int main() {
            int level = 0;
            MPI_Init_thread(nullptr, nullptr, weft::mpi_thread_level, &level);
            const int size = weft::Cluster(MPI_COMM_WORLD).size();
            return MPI_Finalize() + size - 1;
          }' > ranks.cpp
    echo 'find_package(weft REQUIRED COMPONENTS mpi)
          add_executable(ranks ranks.cpp)
          target_link_libraries(ranks weft::mpi)' >> CMakeLists.txt
  fi
  cmake -B cmake -G Ninja -DCMAKE_PREFIX_PATH="$PWD/moved"
  cmake --build cmake
  solves cmake/app
  solves cmake/in_c
  if [[ -f ranks.cpp ]]; then mpirun --allow-run-as-root -n 1 cmake/ranks; fi

  local flags
  read -ra flags <<< "$(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs weft)"
  export LD_LIBRARY_PATH=$libraries:${LD_LIBRARY_PATH:-}
  c++ main.cpp "${flags[@]}" -o in_cpp
  cc -std=c23 -Wall -Wextra -Wpedantic -Werror main.c "${flags[@]}" -o in_c
  gfortran -std=f2018 -Wall -Werror -c main.f90 -o fortran.o
  c++ fortran.o "${flags[@]}" "$(gfortran -print-file-name=libgfortran.so)" -o in_fortran
  for program in in_cpp in_c in_fortran; do solves "./$program"; done
}

# Each block is the body of a function, among the names that given.hpp has for its page.
snippets() {
  local flags=()
  grep -q 'HAVE_CUDA' "$BUILD/compile_commands.json" &&
    flags+=(-DHAVE_CUDA "$(grep -om1 -- '-isystem[^ ]*cuda[^ ]*' "$BUILD/compile_commands.json" | head -1)")
  read -ra flags <<< "${flags[*]} $(pkg-config --cflags ompi-cxx)"
  awk '
    /^```cpp/ {
      page = FILENAME; sub(/.*\//, "", page); sub(/\.md/, "", page)
      printf "namespace %s_page { void block%d() {\n#line %d \"%s\"\n", page, ++count, FNR + 1, FILENAME
      within = 1; text = ""; next
    }
    within && /^```/ {
      printf (text ~ /weft::cuda/ ? "#ifdef HAVE_CUDA\n%s#endif\n}}\n" : "%s}}\n"), text
      within = 0
    }
    within { text = text $0 "\n" }' "$root"/docs/*.md > snippets.cpp
  grep -q weft::solve snippets.cpp
  c++ -std=c++23 -fsyntax-only -I"$root/include" "${flags[@]}" \
    -include "$root/tests/packaging/given.hpp" snippets.cpp
}

this_build() { use_install "$BUILD"; }

from_git() {
  commit_tree weft
  mkdir -p app/subprojects && cd app
  block README.md ini | sed "s|^url = .*|url = file://$OLDPWD/weft|" > subprojects/weft.wrap
  write_programs
  block README.md meson > meson.build
  echo "add_languages('c', native: false)
        executable('in_c', 'main.c', dependencies: dependency('weft'))" >> meson.build
  meson setup build "${quick[@]}" -Dweft:{cuda,clblast,metis,mpi}=disabled
  for kind in static shared; do
    meson configure build -Dweft:default_library=$kind
    meson compile -C build
    solves build/app
    solves build/in_c
  done
  ldd build/app | grep libweft

  # Nothing of weft's reaches the parent: no test, no program, no flag.
  [[ $(meson introspect build --tests) == '[]' ]]
  [[ $(meson introspect build --targets | grep -o '"type": "executable"' | wc -l) == 2 ]]
  grep '"command".*main\.cpp"' build/compile_commands.json > parent
  if grep -E -- '-Wno-|-DWEFT|-isystem|weft/src' parent; then return 1; fi
}

from_archive() {
  commit_tree weft
  meson setup weft/build weft -Dauto_features=disabled
  meson dist -C weft/build --no-tests
  tar -xf weft/build/meson-dist/*.tar.xz
  CXX=clang++-22 meson setup build weft-*/ "${quick[@]}" -Ddefault_library=shared \
    -D{tests,bench,examples}=disabled -D{clblast,metis,mpi}=enabled
  meson compile -C build
  use_install build

  # Every exported name is declared in a public header, and every function of weft.h is exported.
  nm --dynamic --defined-only --demangle --just-symbols build/src/libweft.so |
    sed -E 's/\[abi:[^]]*\]//; s/[(].*//; s/^(typeinfo|vtable) (name )?for //' | sort -u > exported
  if grep -vE '^weft(::|_)' exported || grep -E 'Runtime::|backend::|jit::' exported; then return 1; fi
  grep -rhow '[A-Za-z_0-9]*' "$root/include" | sort -u > declared
  sed -E 's/.*::~?//' exported | sort -u | comm -23 - declared | diff /dev/null -
  grep -oP '^WEFT_API .*?\Kweft_\w+(?=\()' "$root/include/weft/weft.h" | sort | comm -23 - exported |
    diff /dev/null -
}

"$1"
