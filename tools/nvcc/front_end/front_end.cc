#include "tools/nvcc/front_end/front_end.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <stdexcept>

#include "tools/nvcc/embedded.hpp"
#include "tools/nvcc/front_end/lambdas.hpp"
#include "tools/nvcc/front_end/mending.hpp"

namespace gpushim::nvcc {
namespace {

/// These exist only in memory.
constexpr const char* prelude_path = "/gpushim-nvcc/prelude.cuh";
constexpr const char* late_macros_path = "/gpushim-nvcc/late_macros.h";

Words clang_command(const Source& source) {
  Words words{GPUSHIM_CLANG, "-x", "cuda", "--cuda-device-only", "-c",
              "--cuda-gpu-arch=sm_" + std::to_string(source.architecture / 10),
              // The headers are those that nvcc names. NVIDIA's libdevice is never read.
              "-nocudainc", "-nocudalib", "--no-cuda-version-check", "--cuda-feature=+ptx87",
              // Without this, <<<>>> means a function that CUDA no longer has.
              "-Xclang", "-target-sdk-version=12.8",
              // Later versions mangle some templates differently from GCC.
              "-fclang-abi-compat=17",
              // nvcc is more lenient, and its programs count on that.
              "-w", "-Wno-everything", "-fno-strict-aliasing", "-fno-strict-return",
              "-ferror-limit=0", "-ftemplate-depth=2048", "-fconstexpr-steps=100000000", "-include",
              prelude_path, "-include", late_macros_path};
  if (source.is_relocatable) words.emplace_back("-fgpu-rdc");
  words.emplace_back(source.debugging == Debugging::everything ? "-O0" : "-O2");
  words.insert(words.end(), source.options.begin(), source.options.end());
  words.push_back(source.path);
  return words;
}

/// The driver would tune these for a GPU's debugger.
void set_debugging(clang::CodeGenOptions& options, Debugging debugging) {
  if (debugging == Debugging::none) return;
  options.setDebugInfo(debugging == Debugging::lines ? llvm::codegenoptions::DebugLineTablesOnly
                                                     : llvm::codegenoptions::LimitedDebugInfo);
  options.DwarfVersion = 4;
}

std::string late_macros_text(const Source& source) {
  std::string text;
  for (const llvm::StringRef macro : source.late_macros) {
    const auto [name, value] = macro.split('=');
    text += ("#undef " + name.split('(').first + "\n#define " + name + " " +
             (macro.contains('=') ? value : "1") + "\n")
                .str();
  }
  return text;
}

class Action : public clang::EmitLLVMOnlyAction {
 public:
  using EmitLLVMOnlyAction::EmitLLVMOnlyAction;

  void ExecuteAction() override {
    clang::ASTContext& context = getCompilerInstance().getASTContext();
    const auto extended = llvm::makeIntrusiveRefCnt<ExtendedLambdas>();
    context.setExternalSource(extended);
    context.setASTMutationListener(extended.get());
    EmitLLVMOnlyAction::ExecuteAction();
    if (!context.getDiagnostics().hasErrorOccurred()) lambdas = extended->describe(context);
  }

  std::vector<Lambda> lambdas;
};

/// Without a module if there is an error.
DeviceCode run_clang(const Source& source, const MendedFiles& mended, Errors& errors,
                     llvm::LLVMContext& context) {
  const auto files =
      llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(llvm::vfs::getRealFileSystem());
  const auto in_memory = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  files->pushOverlay(in_memory);
  in_memory->addFile(prelude_path, 0, llvm::MemoryBuffer::getMemBuffer(prelude_text()));
  in_memory->addFile(late_macros_path, 0,
                     llvm::MemoryBuffer::getMemBufferCopy(late_macros_text(source)));

  const Words words = clang_command(source);
  std::vector<const char*> arguments;
  for (const auto& word : words) arguments.push_back(word.c_str());
  clang::DiagnosticOptions quiet;
  clang::CreateInvocationOptions options;
  options.Diags = clang::CompilerInstance::createDiagnostics(*files, quiet, &errors, false);
  std::shared_ptr<clang::CompilerInvocation> invocation =
      clang::createInvocation(arguments, options);
  if (!invocation) return {};
  for (const auto& [path, text] : mended)
    invocation->getPreprocessorOpts().addRemappedFile(
        path, llvm::MemoryBuffer::getMemBufferCopy(text, path).release());
  invocation->getCodeGenOpts().DisableLLVMPasses = true;
  invocation->getCodeGenOpts().ClearASTBeforeBackend = false;
  invocation->getDiagnosticOpts().ShowCarets = false;
  invocation->getFrontendOpts().DisableFree = true;
  set_debugging(invocation->getCodeGenOpts(), source.debugging);

  clang::CompilerInstance compiler(invocation);
  compiler.createVirtualFileSystem(files);
  compiler.createDiagnostics(&errors, false);
  Action action(&context);
  if (!compiler.ExecuteAction(action)) return {};
  return {action.takeModule(), std::move(action.lambdas)};
}

}  // namespace

DeviceCode read_source(const Source& source, llvm::LLVMContext& context) {
  // Mending one error can bring others to light.
  constexpr int most_readings = 6;
  MendedFiles mended;
  for (int reading = 1;; ++reading) {
    Errors errors;
    DeviceCode code = run_clang(source, mended, errors, context);
    if (code.module) return code;
    MendedFiles next = errors.mended_files();
    if (next.empty() || reading == most_readings)
      throw std::runtime_error("clang cannot compile it: " + errors.first());
    next.merge(mended);
    mended = std::move(next);
  }
}

}  // namespace gpushim::nvcc
