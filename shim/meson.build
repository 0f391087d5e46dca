public_include = include_directories('include')
is_static = get_option('default_library') == 'static'
export_args = is_windows ? [] : ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map']

# Windows looks for a module's own dependencies beside it, and beside the program.
module_dir = is_windows and not is_wheel ? get_option('bindir') : private_dir
configure_file(
  output: 'installation.h',
  configuration: {
    'GPUSHIM_PREFIX': '"@0@"'.format(get_option('prefix')),
    'GPUSHIM_MODULE_DIR': f'"@module_dir@"',
    'GPUSHIM_IS_STATIC': is_static.to_int(),
  },
)

libgpushim = library(
  'gpushim',
  files(
    'binding.cc',
    'boundary.cc',
    'compiled_kernels.cc',
    'context.cc',
    'cpu_back_end.cc',
    'decision.cc',
    'descriptions.cc',
    'diagnosis.cc',
    'libraries.cc',
    'linked_stubs.cc',
    'modules.cc',
    'preload.cc',
    'registrations.cc',
    'steering.cc',
    'twins.cc',
  ),
  objects: loader_library.extract_all_objects(recursive: false),
  cpp_args: is_static ? [] : '-DGPUSHIM_BUILDING_SHARED',
  # The host may unload a plug-in that uses us; what we opened and registered must stay.
  link_args: [lean_link_args, export_args, is_windows ? [] : ['-Wl,-z,nodelete', '-Wl,-Bsymbolic']],
  link_depends: 'exports.map',
  include_directories: [root_include, public_include],
  dependencies: loader_needs,
  gnu_symbol_visibility: 'inlineshidden',
  # A wheel holds no links, so there the file itself has the SONAME.
  version: is_wheel ? '0' : meson.project_version(),
  soversion: '0',
  install: true,
)
gpushim = declare_dependency(link_with: libgpushim, include_directories: public_include, version: meson.project_version())
meson.override_dependency('gpushim', gpushim)

install_headers(
  'include/gpushim/gpushim.h',
  'include/gpushim/gpushim.hpp',
  'include/gpushim/twin.hpp',
  subdir: 'gpushim',
)

subdir('bundle')
subdir('doctor')
subdir('run')
