// Extension points, the pass itself, and command-line options.
#include "bridge.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include <memory>

using namespace llvm;
using namespace polly_rs;

namespace {

using Release = void (*)(void *);
using RunPass = bool (*)(void *, Host *, Function *);
using Extend = bool (*)(void *, FunctionPassManager *, unsigned Speed, Text Name);

struct PollyRsPass : PassInfoMixin<PollyRsPass> {
  std::shared_ptr<void> State;
  RunPass Run;

  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    Host H{F, Analyses};
    return Run(State.get(), &H, &F) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
  static StringRef name() { return "polly-rs"; }
  // The pass decides about optnone itself, so that option errors are reported at any level.
  static bool isRequired() { return true; }
};

/// Twin of `ExtensionPoint` in pass.rs.
enum class ExtensionPoint : unsigned { PipelineStart, VectorizerStart, OptimizerLast, Parsing };

/// Hands each occurrence of a flag to Rust, unparsed.
class ForwardedOption final : public cl::opt<std::string> {
public:
  ForwardedOption(StringRef Name, StringRef Help, bool NeedsValue, void (*Seen)(Text, Text))
      : cl::opt<std::string>(Name, cl::desc(Help), cl::Hidden) {
    setValueExpectedFlag(NeedsValue ? cl::ValueRequired : cl::ValueOptional);
    setCallback([Name, Seen](const std::string &Value) { Seen(Text::of(Name), Text::of(Value)); });
  }
};

} // namespace

extern "C" {

void polly_rs_add_pass(FunctionPassManager *Manager, void *State, RunPass Run, Release Free) {
  Manager->addPass(PollyRsPass{{}, std::shared_ptr<void>(State, Free), Run});
}

void polly_rs_extend(PassBuilder *Builder, ExtensionPoint Point, void *Raw, Extend Call,
                     Release Free) {
  std::shared_ptr<void> State(Raw, Free);
  auto OnFunctions = [=](FunctionPassManager &Manager, OptimizationLevel Level) {
    Call(State.get(), &Manager, Level.getSpeedupLevel(), Text::of(""));
  };
  // Later versions pass the LTO phase too.
  auto OnModule = [=](ModulePassManager &Manager, OptimizationLevel Level, auto...) {
    FunctionPassManager Functions;
    OnFunctions(Functions, Level);
    if (!Functions.isEmpty())
      Manager.addPass(createModuleToFunctionPassAdaptor(std::move(Functions)));
  };
  switch (Point) {
  case ExtensionPoint::PipelineStart:
    return Builder->registerPipelineStartEPCallback(OnModule);
  case ExtensionPoint::VectorizerStart:
    return Builder->registerVectorizerStartEPCallback(OnFunctions);
  case ExtensionPoint::OptimizerLast:
    return Builder->registerOptimizerLastEPCallback(OnModule);
  case ExtensionPoint::Parsing:
    return Builder->registerPipelineParsingCallback(
        [=](StringRef Name, FunctionPassManager &Manager, ArrayRef<PassBuilder::PipelineElement>) {
          return Call(State.get(), &Manager, 0, Text::of(Name));
        });
  }
}

/// Takes the name over from its present owner, if any, and says whether that owner had seen it.
/// Both texts must live as long as the process.
bool polly_rs_register_option(Text Name, Text Help, bool NeedsValue, void (*Seen)(Text, Text)) {
  bool AlreadyGiven = false;
  if (cl::Option *Owner = cl::getRegisteredOptions().lookup(Name.ref())) {
    AlreadyGiven = Owner->getNumOccurrences() > 0;
    if (AlreadyGiven)
      Owner->reset();
    Owner->removeArgument();
  }
  // Options register themselves and must outlive LLVM's table.
  new ForwardedOption(Name.ref(), Help.ref(), NeedsValue, Seen);
  return AlreadyGiven;
}

void polly_rs_plugin_info(PassPluginLibraryInfo *Info, const char *Name, const char *Version,
                          void (*Register)(PassBuilder &)) {
  *Info = {LLVM_PLUGIN_API_VERSION, Name, Version, Register};
}

size_t polly_rs_plugin_info_size() { return sizeof(PassPluginLibraryInfo); }
}
