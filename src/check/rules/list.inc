// Each line gives a rule's function and the codes of its findings. The function is defined in the
// file of this folder that is named for the first code. The rules run in this order, and a later
// one stays silent about what an earlier one has explained.

RULE(find_file_conflicts, "file-conflict")
RULE(find_wrong_cpu_arch, "cpu-arch")
RULE(find_missing_python, "missing-python")
RULE(find_wrong_python, "python-abi")
RULE(find_sdk_mismatches, "sdk-mismatch")
RULE(find_missing_libraries, "missing-library")
RULE(find_shadowed_libraries, "shadowed-library")
RULE(find_missing_versions, "symbol-version")
RULE(find_missing_symbols, "missing-symbol", "cxx-abi")
RULE(find_executable_stacks, "exec-stack")
RULE(find_modified_files, "modified-file")
RULE(find_old_interfaces, "numpy-abi")
RULE(find_framework_mismatches, "framework-mismatch")
RULE(find_cpu_only_builds, "cpu-only")
RULE(find_missing_gpu_code, "gpu-arch")
RULE(find_old_driver, "driver")
RULE(find_unusable_driver, "driver")
RULE(find_new_ptx, "ptx-driver")
RULE(find_failed_imports, "missing-module", "missing-name")
// traced_need.cpp has this one, and ../traceback/explain.cpp gives its last code.
RULE(find_unmet_needs, "missing-module", "missing-name", "version-conflict", "runtime-error")
RULE(find_version_conflicts, "version-conflict")
RULE(find_syntax_errors, "syntax-error")
// missing_module.cpp has this one too.
RULE(find_failed_optional_roots, "missing-module", "missing-name", "version-conflict")
