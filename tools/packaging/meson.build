# How build systems, shells and man find an installed gpushim.
pkgconfig = import('pkgconfig')

# What a host needs beside the library, so that `pkg-config --libs` alone links and runs it.
host_link_args = []
if is_static
  host_link_args += ['-lstdc++', '-lm']
elif not is_windows and get_option('prefix') != '/usr'
  host_link_args += '-Wl,-rpath,${libdir}'
endif
pkgconfig.generate(
  libgpushim,
  description: 'Finds and opens NVIDIA\'s shared libraries',
  libraries: host_link_args,
)
foreach name : stubs.keys()
  # One word, because CMake drops a repeated "-include". nvcc refuses that word as it does those of
  # cuda_args, so it is left out where there are none, and nvcc can take the package's flags.
  header_check = cuda_args == [] ? [] : '-include${includedir}/gpushim/' + name + '_check.h'
  pkgconfig.generate(
    name: 'gpushim-' + name,
    description: f'Links in place of NVIDIA\'s @name@, and opens that at the first call',
    libraries: ['-L${libdir}', '-lgpushim-' + name],
    requires: 'gpushim',
    extra_cflags: [cuda_args, header_check],
  )
endforeach

library_file = fs.name(libgpushim.full_path())
foreach name : ['gpushim-config.cmake', 'gpushim-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'VERSION': meson.project_version(),
      'POINTER_SIZE': cpp.sizeof('void*'),
      'BINDIR': get_option('prefix') / get_option('bindir'),
      'LIBDIR': get_option('prefix') / get_option('libdir'),
      'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
      'KIND': is_static ? 'STATIC' : 'SHARED',
      'LIBRARY_FILE': library_file,
      'STUBS': ';'.join(stubs.keys()),
      'CUDA_ROOTS': ';'.join(cuda_dirs),
    },
    install_dir: get_option('libdir') / 'cmake/gpushim',
    install_tag: 'devel',
  )
endforeach

shimctl_extras = []
if has_shimctl and not is_windows and meson.can_run_host_binaries()
  shared = get_option('datadir')
  foreach output, how : {
    'shimctl.1': [get_option('mandir') / 'man1', 'manual'],
    'shimctl': [shared / 'bash-completion/completions', ['completion', 'bash']],
    '_shimctl': [shared / 'zsh/site-functions', ['completion', 'zsh']],
    'shimctl.fish': [shared / 'fish/vendor_completions.d', ['completion', 'fish']],
  }
    shimctl_extras += custom_target(
      output: output,
      command: [shimctl, how[1]],
      capture: true,
      install: true,
      install_dir: how[0],
      install_tag: 'doc',
    )
  endforeach
endif
