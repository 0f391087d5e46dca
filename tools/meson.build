if has_shimctl
  audit_module = []
  can_audit = host_machine.cpu_family() in ['x86_64', 'aarch64'] and not is_windows
  if can_audit
    subdir('audit')
  endif
  summary('audit module', can_audit ? 'yes' : 'no: it is for Linux on x86-64 and AArch64')
  subdir('shimctl')
endif
subdir('nvcc')
if stands_alone and not is_windows and not is_portable
  subdir('bench')
endif
