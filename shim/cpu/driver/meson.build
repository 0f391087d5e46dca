sources = files('library.cc')
