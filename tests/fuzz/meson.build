# Only the readers are compiled in, so that coverage feedback is about them alone.
readers = files(
  '../../loader/formats/binary.cc',
  '../../loader/formats/bytes.cc',
  '../../loader/formats/contents.cc',
  '../../loader/formats/elf.cc',
  '../../loader/formats/json_records.cc',
  '../../loader/formats/ld_cache.cc',
  '../../loader/formats/pe.cc',
  '../../loader/formats/text_records.cc',
  '../../loader/catalog/file_names.cc',
  '../../loader/catalog/libraries.cc',
  '../../loader/catalog/gpus.cc',
  '../../loader/catalog/plain.cc',
  '../../loader/catalog/releases.cc',
  '../../loader/problem.cc',
  '../../loader/machine/path.cc',
  '../../loader/request.cc',
  '../../loader/text/strings.cc',
  '../../loader/text/version.cc',
  '../../shim/bundle/search_path.cc',
  '../../shim/doctor/nvidia_facts.cc',
  '../../shim/doctor/python/requirement.cc',
  '../../shim/doctor/releases.cc',
  '../../shim/doctor/shell.cc',
  '../../loader/machine/environment.cc',
  '../../loader/text/format.cc',
  '../../loader/text/unicode.cc',
  '../../tools/shimctl/env_file/lines.cc',
  '../../tools/shimctl/env_file/read.cc',
  '../../tools/shimctl/env_file/sh.cc',
  '../../tools/shimctl/env_file/sh_word.cc',
  '../../tools/shimctl/env_file/style.cc',
  '../../tools/shimctl/env_file/variables.cc',
  '../../tools/shimctl/env_file/windows_shells.cc',
)
checks = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']
fuzzed = static_library(
  'fuzzed',
  readers,
  log_sources,
  cpp_args: [checks, '-fsanitize=fuzzer-no-link'],
  include_directories: root_include,
)
fuzzers = [
  executable(
    'seeds',
    'seeds.cc',
    '../support/images.cc',
    '../../loader/formats/alias_object.cc',
    include_directories: root_include,
  ),
]
foreach name : ['bundle', 'elf', 'env_file', 'ld_cache', 'log', 'pe', 'records']
  fuzzers += executable(
    name,
    name + '.cc',
    cpp_args: [checks, '-fsanitize=fuzzer'],
    link_args: [checks, '-fsanitize=fuzzer'],
    link_with: fuzzed,
    include_directories: root_include,
  )
endforeach
if has_gpushim_nvcc
  fuzzers += executable(
    'nvcc',
    'nvcc.cc',
    '../../tools/nvcc/driver/plan.cc',
    '../../tools/nvcc/names.cc',
    '../../tools/nvcc/retarget/ptx_text.cc',
    cpp_args: [checks, '-fsanitize=fuzzer'],
    link_args: [checks, '-fsanitize=fuzzer'],
    include_directories: root_include,
    dependencies: llvm,
  )
endif
alias_target('fuzzers', fuzzers)
