if get_option('fuzzers')
  subdir('fuzz')
endif

wanted = get_option('tests')
catch2_v3 = dependency('catch2-with-main', version: '>=3', required: false)
has_catch2 = wanted.allowed() and (
  catch2_v3.found() or cpp.has_header('catch2/catch.hpp', dependencies: header_only, required: wanted)
)
summary('tests', has_catch2 ? 'yes' : 'no: they are turned off, or Catch2 is missing')
if not has_catch2
  subdir_done()
endif

# Tests are not built for speed, and compile in half the time unoptimised.
unoptimised = ['optimization=0']
catch2 = declare_dependency(
  link_with: catch2_v3.found() ? [] : static_library(
    'catch2-main',
    'support/catch_v2_main.cc',
    dependencies: header_only,
    override_options: unoptimised,
  ),
  dependencies: [catch2_v3, header_only],
)
test_support = declare_dependency(
  link_with: static_library(
    'test-support',
    'support/fake_machine.cc',
    'support/images.cc',
    dependencies: loader,
    override_options: unoptimised,
  ),
  dependencies: [loader, catch2],
)

loader_tests = executable(
  'loader-tests',
  'loader/bare_names_test.cc',
  'loader/cases_test.cc',
  'loader/catalog_test.cc',
  'loader/formats_test.cc',
  'loader/names_test.cc',
  'loader/plain_test.cc',
  'loader/property_test.cc',
  'loader/sets_test.cc',
  'loader/sources_test.cc',
  dependencies: test_support,
  override_options: unoptimised,
)
test('loader', loader_tests, suite: 'logic', timeout: 600)
doctor_tests = executable(
  'doctor-tests',
  'doctor/advice_test.cc',
  'doctor/agreement_test.cc',
  'doctor/broken_packages_test.cc',
  'doctor/cases_test.cc',
  'doctor/fixes_test.cc',
  'doctor/frameworks_test.cc',
  'doctor/packages_test.cc',
  'doctor/healthy_test.cc',
  'doctor/log_reading_test.cc',
  'doctor/log_test.cc',
  dependencies: [test_support, doctor],
  override_options: unoptimised,
)
test('doctor', doctor_tests, suite: 'logic', timeout: 600)

# Only Clang can link the fuzzers. Compiling them here keeps them current, and linted.
static_library(
  'fuzz-targets',
  'fuzz/bundle.cc',
  'fuzz/elf.cc',
  'fuzz/env_file.cc',
  'fuzz/ld_cache.cc',
  'fuzz/log.cc',
  'fuzz/pe.cc',
  'fuzz/records.cc',
  'fuzz/seeds.cc',
  has_gpushim_nvcc ? 'fuzz/nvcc.cc' : [],
  dependencies: [loader, has_gpushim_nvcc ? llvm : []],
  override_options: unoptimised,
)

abi = static_library('abi', 'contract/abi.c', 'contract/kernel_abi.cc', include_directories: [root_include, public_include])

subdir('cpu')

test('c-api', executable('c-api-test', 'shim/c_api_test.c', dependencies: gpushim))

# The rest run whole programs, and are driven by pytest.
pytest = find_program('pytest-3', 'pytest', native: true, required: wanted)
summary('process tests', pytest.found() and has_shimctl ? 'yes' : 'no: pytest or shimctl is missing')
if not pytest.found() or not has_shimctl
  subdir_done()
endif

host_objects = static_library('host', 'shim/host.cc', include_directories: public_include, override_options: unoptimised)
programs = [
  abi,
  shimctl,
  shimctl_extras,
  examples,
  libgpushim,
  python_package,
  stub_libraries,
  cpu_module,
  doctor_module,
  cpu_tests,
  drop_ins,
  gpushim_nvcc,
  executable('host', link_whole: host_objects, dependencies: [gpushim, threads], export_dynamic: not is_windows),
  executable(
    'static-host',
    link_whole: host_objects,
    objects: libgpushim.extract_all_objects(recursive: true),
    dependencies: loader_needs,
  ),
  executable('truncations', 'real/truncations.cc', dependencies: loader),
]
gpu_programs = []
if has_whole_back_end
  gpu_programs += executable(
    'gpu-results',
    'gpu/results.cc',
    cpp_args: '-Wno-deprecated-declarations',
    dependencies: back_end_stubs,
    override_options: unoptimised,
  )
endif
if has_kernels and 'cublas' in stubs and 'cudnn' in stubs
  gpu_programs += executable(
    'gpu-checks',
    compile_kernels.process('gpu/checks.cu'),
    dependencies: [stubs['cudart'], stubs['cublas'], stubs['cudnn']],
    kwargs: with_kernels,
  )
endif

programs += gpu_programs
subdir('kernels')

test_environment = {
  'TEST_CXX': ' '.join(cpp.cmd_array()),
  'TEST_BUILD': meson.project_build_root(),
  'TEST_CC': ' '.join(meson.get_compiler('c').cmd_array()),
  'TEST_LIBS': get_option('b_coverage') ? '-lgcov' : '',
  'TEST_WRAPPER': meson.get_external_property('test_wrapper', ''),
  'TEST_SYSTEM': os_name,
  'TEST_SANITIZER': get_option('b_sanitize'),
  'TEST_CUDA_DIRS': ':'.join(cuda_dirs),
  'PYTHONDONTWRITEBYTECODE': '1',
}
foreach name, suite : {
  'shim': ['default', 'shim'],
  'shimctl': ['default', 'shimctl'],
  'python': ['default', 'python'],
  'stubs': ['default', 'stubs'],
  'cpu': ['default', 'cpu'],
  'kernels': ['default', 'kernels'],
  'toolkit': ['default', ['real/test_toolkit.py', 'real/test_toolkit_stubs.py']],
  'contract': ['default', 'contract'],
  'docs': ['default', 'docs'],
  'gpu': ['gpu', 'gpu'],
  'adoption': ['adoption', 'adoption'],
  'installs': ['real', ['real/test_installs.py', 'real/test_other_headers.py']],
  'pathfinder': ['real', 'real/test_pathfinder.py'],
  'libraries': ['real', ['real/test_driver_libraries.py', 'real/test_tensorrt.py', 'real/test_plain_libraries.py']],
  'bare-names': ['real', 'real/test_bare_names.py'],
  'preload': ['real', 'real/test_preload.py'],
  'frameworks': ['real', 'real/test_frameworks.py'],
  'cures': ['real', 'real/test_cures.py'],
  'steering': ['real', 'real/test_steering.py'],
  'extra-stubs': ['real', 'real/test_extra_stubs.py'],
}
  test(
    name,
    pytest,
    args: suite[1],
    suite: suite[0],
    workdir: meson.current_source_dir(),
    env: test_environment,
    depends: programs,
    timeout: name == 'cures' ? 3600 : 1200,
    # The longest start first, so that none is left to run alone at the end.
    priority: name in ['kernels', 'cpu', 'shimctl'] ? 1 : 0,
    verbose: true,
  )
endforeach
add_test_setup('default', exclude_suites: ['real', 'adoption'], is_default: true)
