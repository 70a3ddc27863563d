"""Compiles the kernels once for each instruction set. Everything else is in pyproject.toml."""

import os
import sysconfig
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

PLATFORM = sysconfig.get_platform()
AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mavx512vpopcntdq"]

if PLATFORM.startswith("win"):
    COMMON = ["/O2", "/fp:precise"]
    VECTOR = {"_avx2": ["/arch:AVX2"]} if PLATFORM == "win-amd64" else {}
else:
    # Fused multiply-adds would round differently between builds, and ties would flip.
    COMMON = ["-O3", "-funroll-loops", "-g0", "-ffp-contract=off", "-fno-trapping-math"]
    VECTOR = {"_avx2": AVX2, "_avx512": AVX512} if PLATFORM.endswith("x86_64") else {}

# For .ci/sanitize.
IS_CHECKED = bool(os.environ.get("FASTTREE_CHECKED"))
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] * IS_CHECKED
if IS_CHECKED:
    COMMON = ["-O1", "-g1", "-ffp-contract=off", "-fno-wrapv", *SANITIZERS]

MODULES = {"io": {"_scan": [], "_survey": []}, "kernels": {"_cpu": [], "_portable": [], **VECTOR}}
extensions = [
    Extension(
        f"fasttree.{package}.{name}",
        [f"fasttree/{package}/{name}.pyx"],
        include_dirs=["fasttree/kernels"],
        depends=glob("fasttree/kernels/*.h"),
        extra_compile_args=COMMON + flags,
        extra_link_args=SANITIZERS,
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
    )
    for package, modules in MODULES.items()
    for name, flags in modules.items()
]
DIRECTIVES = {"boundscheck": IS_CHECKED, "wraparound": False, "initializedcheck": IS_CHECKED, "cdivision": True}

setup(
    ext_modules=cythonize(extensions, build_dir="build", compiler_directives=DIRECTIVES | {"auto_pickle": False}),
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build_ext": {"parallel": os.cpu_count()}},
)
