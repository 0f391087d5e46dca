#include "tools/nvcc/driver/sources_first.hpp"

#include <llvm/ADT/STLExtras.h>

#include "tools/nvcc/driver/objects.hpp"

namespace gpushim::nvcc {
namespace {

namespace fs = std::filesystem;

/// Removes an option in each of its spellings, and gives its last value. `-o` also stands for
/// `-o=FILE` and `-o FILE`.
std::string remove_options(Words& command, std::initializer_list<std::string_view> names,
                           bool have_values) {
  std::string value;
  for (auto word = command.begin() + 1; word < command.end();) {
    const std::string_view name = std::string_view(*word).substr(0, word->find('='));
    const bool may_have_value_next = name == *word && word + 1 != command.end();
    const bool is_for_another_tool = name.starts_with("-X") || name.ends_with("-options");
    if (!llvm::is_contained(names, name)) {
      word += is_for_another_tool && may_have_value_next ? 2 : 1;
    } else if (have_values && may_have_value_next) {
      value = word[1];
      word = command.erase(word, word + 2);
    } else {
      value = llvm::StringRef(*word).split('=').second;
      word = command.erase(word);
    }
  }
  return value;
}

/// nvcc puts the output's folder in front of the target that a dependency file starts with.
void drop_folder_from_target(const std::string& dependency_file, const fs::path& folder) {
  const std::string text = read_file(dependency_file), prefix = folder / "";
  if (text.starts_with(prefix)) write_file(dependency_file, text.substr(prefix.size()));
}

}  // namespace

int compile_sources_first(Words& command, const Plan& plan, Scratch& scratch) {
  Words common = command, sources = plan.other_sources;
  for (const Source& source : plan.sources) sources.push_back(source.path);
  std::erase_if(common, [&](const std::string& word) { return llvm::is_contained(sources, word); });
  const std::string output = remove_options(common, {"-o", "--output-file"}, true);
  std::string target = remove_options(common, {"-MT", "--dependency-target-name"}, true);
  if (target.empty()) target = output;
  remove_options(
      common,
      {"-odir", "--output-directory", "-run-args", "--run-args", "-MF", "--dependency-output"},
      true);
  remove_options(common,
                 {"-link", "--link", "-lib", "--lib", "-run", "--run", "-dlink", "--device-link",
                  "-r", "--relocatable-link"},
                 false);

  bool has_replaced = false;
  for (Source source : plan.sources) {
    const auto place = llvm::find(command, source.path);
    if (place == command.end()) {
      warn(source.path +
           ": its kernels cannot run on the CPU: name the file on the command line, or compile it "
           "with -c");
      continue;
    }
    // nvcc refuses -o beside the command's objects and libraries, but it takes a folder.
    const fs::path folder = scratch.new_path("object");
    fs::create_directory(folder);
    source.object = *place = folder / fs::path(source.path).filename().replace_extension(".o");
    has_replaced = true;
    Words compile = common;
    compile.insert(compile.end(), {"-c", source.path, "-odir", folder});
    const bool lists_dependencies = !source.dependency_file.empty();
    if (lists_dependencies) compile.insert(compile.end(), {"-MF", source.dependency_file});
    if (lists_dependencies && !target.empty()) compile.insert(compile.end(), {"-MT", target});
    if (const int status = compile_for_both(compile, {source}, "", scratch); status != 0)
      return status;
    if (lists_dependencies) drop_folder_from_target(source.dependency_file, folder);
  }
  if (has_replaced) remove_options(command, {"-x", "--x"}, true);
  return 0;
}

}  // namespace gpushim::nvcc
