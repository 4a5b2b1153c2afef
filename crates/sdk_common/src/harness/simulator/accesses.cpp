// An Oclgrind plugin that counts uncoalesced accesses and bank conflicts for each source line.
//
// A warp is 32 work-items with neighbouring local ids. A request is the set of accesses that a warp
// makes when it runs one load, store or atomic. Oclgrind runs work-items one after another, so a
// request is assembled from each work-item's n-th execution (turn) of the same instruction.
//
// After each launch it writes one line to stderr, with tabs between the fields: `@counts`, the kernel's
// name, and for each source line its file, line, space, direction, requests, total cost and total ideal.

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <tuple>

#include <oclgrind/Context.h>
#include <oclgrind/KernelInvocation.h>
#include <oclgrind/Memory.h>
#include <oclgrind/Plugin.h>
#include <oclgrind/WorkGroup.h>
#include <oclgrind/WorkItem.h>

// LLVM's C interface is stable, and Oclgrind has loaded it. Declaring it here saves needing the
// headers of the very version that Oclgrind was built with.
extern "C" {
unsigned LLVMGetDebugLocLine(const void *instruction);
const char *LLVMGetDebugLocFilename(const void *instruction, unsigned *length);
int LLVMGetNumOperands(const void *instruction);
const void *LLVMGetOperand(const void *instruction, unsigned index);
const void *LLVMTypeOf(const void *value);
int LLVMGetTypeKind(const void *type);
unsigned LLVMGetPointerAddressSpace(const void *type);
const char *LLVMGetValueName(const void *value);
}

// Oclgrind's own header for this class needs LLVM's headers.
namespace oclgrind {
class Kernel {
public:
    const std::string &getName() const;
};
} // namespace oclgrind

namespace {

using namespace oclgrind;

const size_t WARP = 32, BANKS = 32, SECTOR_BYTES = 32, WORD_BYTES = 4;
const int POINTER_TYPE_KIND = 12;

enum Direction { Load, Store, Atomic };
const char *const DIRECTIONS[] = {"load", "store", "atomic"};

struct Access {
    size_t address, bytes;
};

struct Cost {
    size_t requests = 0, actual = 0, ideal = 0;
};

// Constant memory and images have their own caches, which this plugin does not model.
bool is_modelled(const void *instruction)
{
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
        const void *operand = LLVMGetOperand(instruction, i), *type = LLVMTypeOf(operand);
        if (LLVMGetTypeKind(type) != POINTER_TYPE_KIND)
            continue;
        std::string name = LLVMGetValueName(operand);
        bool is_image_call = name.rfind("_Z", 0) == 0 && name.find("_image") != name.npos;
        if (is_image_call || LLVMGetPointerAddressSpace(type) == AddrSpaceConstant)
            return false;
    }
    return true;
}

// The cost of one request: in sectors of global memory, or in passes over the banks of local memory.
Cost cost_of(const std::vector<Access> &request, bool is_local, Direction direction)
{
    // Loads or stores of the same word are served together, but atomics on it are serialised.
    std::set<size_t> bytes;
    std::map<size_t, size_t> turns_at_word;
    size_t all_bytes = 0;
    for (const Access &access : request) {
        size_t end = access.address + access.bytes;
        for (size_t byte = access.address; byte < end; byte++)
            bytes.insert(byte);
        for (size_t word = access.address / WORD_BYTES; word * WORD_BYTES < end; word++)
            turns_at_word[word] = direction == Atomic ? turns_at_word[word] + 1 : 1;
        all_bytes += access.bytes;
    }

    // Each bank serves one word per pass, and the banks work in parallel. Each sector of global
    // memory is one transfer.
    size_t passes_at_bank[BANKS] = {};
    std::map<size_t, size_t> turns_at_sector;
    for (auto [word, turns] : turns_at_word) {
        passes_at_bank[word % BANKS] += turns;
        size_t &most = turns_at_sector[word * WORD_BYTES / SECTOR_BYTES];
        most = std::max(most, turns);
    }
    size_t sectors = 0;
    for (auto [sector, turns] : turns_at_sector)
        sectors += turns;

    size_t needed = direction == Atomic ? all_bytes : bytes.size();
    size_t at_once = is_local ? BANKS * WORD_BYTES : SECTOR_BYTES;
    size_t passes = *std::max_element(passes_at_bank, passes_at_bank + BANKS);
    return {1, is_local ? passes : sectors, (needed + at_once - 1) / at_once};
}

class Counter : public Plugin {
    // An instruction, whether it accesses local memory, and whether it is a load, store or atomic.
    using Site = std::tuple<const void *, bool, Direction>;

    std::map<std::pair<Site, const WorkItem *>, size_t> turns;
    // The running group's requests, by site, warp and turn.
    std::map<std::tuple<Site, size_t, size_t>, std::vector<Access>> requests;
    std::map<Site, Cost> totals;

    void record(const Memory *memory, const WorkItem *item, Access access, Direction direction)
    {
        if (memory->getAddressSpace() == AddrSpacePrivate)
            return;
        Site site{item->getCurrentInstruction(), memory->getAddressSpace() == AddrSpaceLocal, direction};
        Size3 id = item->getLocalID(), group = item->getWorkGroup()->getGroupSize();
        size_t warp = (id.x + group.x * (id.y + group.y * id.z)) / WARP;
        requests[{site, warp, turns[{site, item}]++}].push_back(access);
    }

public:
    using Plugin::Plugin;

    bool isThreadSafe() const override { return false; }

    void memoryLoad(const Memory *memory, const WorkItem *item, size_t at, size_t bytes) override
    {
        record(memory, item, {at, bytes}, Load);
    }

    void memoryStore(const Memory *memory, const WorkItem *item, size_t at, size_t bytes,
                     const uint8_t *) override
    {
        record(memory, item, {at, bytes}, Store);
    }

    // Every atomic loads, so its store need not be counted too.
    void memoryAtomicLoad(const Memory *memory, const WorkItem *item, AtomicOp, size_t at,
                          size_t bytes) override
    {
        record(memory, item, {at, bytes}, Atomic);
    }

    void workGroupComplete(const WorkGroup *) override
    {
        for (const auto &[key, request] : requests) {
            const Site &site = std::get<0>(key);
            Cost one = cost_of(request, std::get<1>(site), std::get<2>(site)), &all = totals[site];
            all = {all.requests + 1, all.actual + one.actual, all.ideal + one.ideal};
        }
        requests.clear();
        turns.clear();
    }

    void kernelEnd(const KernelInvocation *launch) override
    {
        std::ostringstream lines;
        lines << "@counts\t" << launch->getKernel()->getName();
        for (const auto &[site, cost] : totals) {
            auto [instruction, is_local, direction] = site;
            unsigned length = 0;
            const char *file = LLVMGetDebugLocFilename(instruction, &length);
            if (is_modelled(instruction))
                lines << '\t' << std::string(length ? file : "", length) << '\t'
                      << LLVMGetDebugLocLine(instruction) << '\t' << (is_local ? "local" : "global")
                      << '\t' << DIRECTIONS[direction] << '\t' << cost.requests << '\t'
                      << cost.actual << '\t' << cost.ideal;
        }
        totals.clear();
        fputs((lines.str() + "\n").c_str(), stderr);
    }
};

std::mutex lock;
std::map<Context *, Counter *> counters;

} // namespace

extern "C" void initializePlugins(Context *context)
{
    std::lock_guard<std::mutex> guard(lock);
    context->registerPlugin(counters[context] = new Counter(context));
}

extern "C" void releasePlugins(Context *context)
{
    std::lock_guard<std::mutex> guard(lock);
    context->unregisterPlugin(counters[context]);
    delete counters[context];
}
