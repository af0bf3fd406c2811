# shellcheck shell=bash
# What the scripts in tools/ share: installing what is missing, and bringing build/ up to date.
# It writes only to stderr, reads no input, and stays in the caller's directory.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
build=$root/build

# Each need is a Debian package and what it provides, which may as well have come from elsewhere.
build_needs=(
  g++:g++
  cmake:cmake
  ninja-build:ninja
  libboost-dev:include/boost/version.hpp
  libcli11-dev:include/CLI/CLI.hpp
  libfmt-dev:include/fmt/core.h
  libssl-dev:include/openssl/evp.h
  libyaml-cpp-dev:include/yaml-cpp/yaml.h
  nlohmann-json3-dev:include/nlohmann/json.hpp
)
test_needs=(
  libgtest-dev:include/gtest/gtest.h
  python3-pytest:pytest
  git:git
)

say() { echo "gpuexp: $*" >&2; }

# A machine that cannot be set up gets the exit code that gpuexp itself would give.
give_up() {
  say "$@"
  exit 3
}

# have PROGRAM, or have PATH/UNDER/A/PREFIX
have() {
  local prefix prefixes
  if [[ $1 != */* ]]; then
    type -P "$1" >/dev/null
    return
  fi
  IFS=: read -ra prefixes <<<"/usr:/usr/local:${CONDA_PREFIX:-}:${CMAKE_PREFIX_PATH:-}"
  for prefix in "${prefixes[@]}"; do
    if [[ -n $prefix && -e $prefix/$1 ]]; then return 0; fi
  done
  return 1
}

# Prints the packages of those needs that are not met, on one line.
missing() {
  local need packages=()
  for need in "$@"; do
    have "${need#*:}" || packages+=("${need%%:*}")
  done
  echo "${packages[*]}"
}

install_missing() {
  local packages apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  read -ra packages <<<"$(missing "$@")"
  ((${#packages[@]} > 0)) || return 0
  local advice="install these (Debian's names), or use pixi (docs/installing.md): ${packages[*]}"
  have apt-get || give_up "$advice"
  if ((EUID != 0)); then
    have sudo || give_up "as root, $advice"
    apt=(sudo "${apt[@]}")
  fi
  say "installing ${packages[*]}"
  # One unreachable source fails the update, though the others may have all that is needed.
  "${apt[@]}" update </dev/null >&2 || true
  "${apt[@]}" install -y --no-install-recommends "${packages[@]}" </dev/null >&2 ||
    give_up "apt-get failed; $advice"
}

# CMake remembers what it found, so it starts afresh when the checkout or a compiler has moved.
configure() {
  local tests=ON stamp=$build/configured-with options=() found
  local PATH=$PATH:${CUDA_HOME:+$CUDA_HOME/bin:}/usr/local/cuda/bin
  [[ -z $(missing "${test_needs[@]}") ]] || tests=OFF
  found="$root $(type -P g++) $(readlink -f "$(type -P nvcc)" || true) tests=$tests ${CUDAARCHS:-}"
  if [[ -f $stamp && -f $build/CMakeCache.txt && $(<"$stamp") == "$found" ]]; then return; fi
  if [[ -f $stamp || ! -f $build/CMakeCache.txt ]]; then
    rm -rf "$build/CMakeCache.txt" "$build/CMakeFiles"
    # The user waits for this build, which -O1 and larger units shorten by about two fifths.
    options=(-G Ninja "-DCMAKE_CXX_FLAGS_RELEASE=-O1 -DNDEBUG" -DCMAKE_UNITY_BUILD_BATCH_SIZE=64)
  fi
  echo >"$stamp"
  cmake -S "$root" -B "$build" "${options[@]}" -DGPUEXP_TESTS=$tests >&2 ||
    give_up "CMake failed; docs/installing.md lists what it needs"
  echo "$found" >"$stamp"
}

# The sources that differ from the last commit compile alone, so the next edit rebuilds one file.
set_edited_apart() {
  local edited
  edited=$(git -C "$root" diff --name-only --relative HEAD -- 'src/*.cpp' 2>/dev/null | paste -sd ';') || true
  if ! grep -q ^GPUEXP_EDITED: "$build/CMakeCache.txt" ||
    grep -qxF "GPUEXP_EDITED:STRING=$edited" "$build/CMakeCache.txt"; then return; fi
  cmake -S "$root" -B "$build" -DGPUEXP_EDITED:STRING="$edited" >/dev/null || give_up "CMake failed"
}

# set_up TARGET [NEED...] builds the target. A second caller waits for the first.
set_up() {
  local target=$1
  shift
  mkdir -p "$build" || give_up "cannot write in $root; copy the checkout to where you can"
  {
    flock 9
    install_missing "${build_needs[@]}" "$@" 9<&-
    configure 9<&-
    set_edited_apart 9<&-
    cmake --build "$build" --target "$target" 9<&- |
      sed -u '/Re-checking globbed directories/d; /^ninja: no work to do/d' >&2 ||
      give_up "the build failed"
  } 9<"$build/." </dev/null
}
