subdir('log')

# These run once for each finding, and are mostly the building of messages.
doctor_rules = static_library(
  'doctor-rules',
  'fixes/advice.cc',
  'fixes/builds.cc',
  'fixes/installers.cc',
  'fixes/libraries.cc',
  'fixes/packages.cc',
  'fixes/paths.cc',
  'fixes/wording.cc',
  'needs/cupy.cc',
  'needs/environment.cc',
  'needs/frameworks.cc',
  'needs/jax.cc',
  'needs/onnxruntime.cc',
  'needs/program.cc',
  'needs/target.cc',
  'needs/tensorflow.cc',
  'needs/torch.cc',
  'rules/add_ons.cc',
  'rules/build.cc',
  'rules/compilers.cc',
  'rules/device.cc',
  'rules/driver.cc',
  'rules/installs.cc',
  'rules/libraries.cc',
  'rules/packages.cc',
  'rules/settings.cc',
  dependencies: loader,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: for_size,
  build_by_default: false,
)

doctor = declare_dependency(
  link_with: static_library(
    'doctor',
    files(
      f'child_@os_name@.cc',
      'assumed.cc',
      'causes.cc',
      'diagnose.cc',
      'examination.cc',
      'facts.cc',
      'finding.cc',
      'judging.cc',
      'loading/preload.cc',
      'loading/search_path.cc',
      'loading/wanted.cc',
      'model.cc',
      'needs/cuda_use.cc',
      'needs/package_list.cc',
      'needs/packages.cc',
      'nvidia_facts.cc',
      'package_facts.cc',
      'plan.cc',
      'probe.cc',
      'python/installed.cc',
      'python/interpreters.cc',
      'python/requirement.cc',
      'python/site.cc',
      'releases.cc',
      'shared_copies.cc',
      'shell.cc',
      'trace/attempts.cc',
      'trace/summary.cc',
      'trial.cc',
      'watched.cc',
    ),
    log_sources,
    link_whole: doctor_rules,
    dependencies: loader,
    gnu_symbol_visibility: 'inlineshidden',
    build_by_default: false,
  ),
  dependencies: loader,
)

doctor_module = []
if get_option('doctor').disable_auto_if(not stands_alone).allowed()
  # So that an installed tree can be moved.
  to_bindir = '.'
  foreach step : module_dir.split('/')
    to_bindir = to_bindir / '..'
  endforeach
  doctor_module = shared_module(
    'gpushim-doctor',
    'module.cc',
    name_prefix: '',
    cpp_args: ['-DGPUSHIM_BUILDING_SHARED', '-DGPUSHIM_TO_BINDIR="@0@"'.format(to_bindir / get_option('bindir'))],
    link_args: [lean_link_args, export_args, is_windows ? [] : '-Wl,-z,nodelete'],
    include_directories: public_include,
    dependencies: doctor,
    gnu_symbol_visibility: 'inlineshidden',
    install: true,
    install_dir: module_dir,
  )
endif
