# shellcheck shell=bash disable=SC2034
# The Debian packages that each job needs.

library_packages=(libarchive-dev libcli11-dev libcurl4-openssl-dev libfmt-dev libisal-dev
  libssl-dev libtomlplusplus-dev libzstd-dev nlohmann-json3-dev)
run_packages=("${library_packages[@]}" ca-certificates cmake g++ git ninja-build patchelf python3
  python3-venv)
quick_packages=("${run_packages[@]}" clang-19 libgmock-dev libgtest-dev librapidcheck-dev mold
  python3-dev)
test_packages=("${quick_packages[@]}" buildah ccache docker-registry e2fsprogs fish make munge
  openssl patch pkg-config runc skopeo slurm-client slurmctld slurmd umoci xz-utils zsh zstd)
dev_packages=("${test_packages[@]}" clang-format-19 clang-tidy-19 libclang-rt-19-dev shellcheck)

# Prints those of its arguments that are not installed.
missing_packages() {
  local installed package
  installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || echo "$package"
  done
}
