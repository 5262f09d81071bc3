// A stack machine with one-byte opcodes, some followed by a one-byte operand.
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { LOG_DEBUG, LOG_WARNING, LOG_FATAL };
enum { STACK_SIZE = 32, REGISTERS = 8, MAX_STEPS = 1000000 };

typedef struct {
  const uint8_t *code;
  size_t size;
  int32_t stack[STACK_SIZE];
  int top, failed;
  long steps;
  int32_t *registers;
} Vm;

static const int32_t constants[] = {0, 1, -1, 1000, 65536, INT32_MAX};

static void log_message(int level, const char *format, ...) {
  if (level == LOG_DEBUG) return;
  va_list args;
  va_start(args, format);
  vfprintf(stderr, format, args);
  va_end(args);
  fputc('\n', stderr);
  if (level == LOG_FATAL) abort();
}

static void check_failed(const char *condition, const char *file, int line) {
  log_message(LOG_FATAL, "%s:%d: check failed: %s", file, line, condition);
}

#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

static int fail(Vm *vm, const char *why) {
  log_message(LOG_DEBUG, "vm: %s", why);
  vm->failed = 1;
  return 0;
}

// An instruction must make sure of its operands and its room before it pushes or pops.
static int needs(Vm *vm, int operands, int results) {
  if (vm->top < operands) return fail(vm, "stack underflow");
  if (vm->top - operands + results > STACK_SIZE) return fail(vm, "stack overflow");
  return 1;
}

static void push(Vm *vm, int32_t value) {
  CHECK(vm->top < STACK_SIZE);
  vm->stack[vm->top++] = value;
}

static int32_t pop(Vm *vm) {
  CHECK(vm->top > 0);
  return vm->stack[--vm->top];
}

static uint8_t operand(Vm *vm, size_t *pc) {
  return *pc < vm->size ? vm->code[(*pc)++] : fail(vm, "missing operand");
}

static int32_t *register_at(Vm *vm, unsigned number) {
  // BUG register_number: the number is not checked against REGISTERS
  return vm->registers + number;
}

static void op_load(Vm *vm, unsigned number) {
  if (needs(vm, 0, 1)) push(vm, *register_at(vm, number));
}

static void op_store(Vm *vm, unsigned number) {
  if (needs(vm, 1, 0)) *register_at(vm, number) = pop(vm);
}

static void op_constant(Vm *vm, unsigned number) {
  // BUG constant_bound: the bound is the size in bytes, not the number of elements
  if (number >= sizeof constants)
    fail(vm, "no such constant");
  else if (needs(vm, 0, 1))
    push(vm, constants[number]);
}

static void op_swap(Vm *vm) {
  // BUG swap_operands: the depth of the stack is not checked
  int32_t b = pop(vm);
  int32_t a = pop(vm);
  push(vm, b);
  push(vm, a);
}

static void op_select(Vm *vm) {
  if (!needs(vm, 2, 1)) return; // BUG select_operands: it takes three operands
  int32_t condition = pop(vm);
  int32_t otherwise = pop(vm);
  int32_t then = pop(vm);
  push(vm, condition ? then : otherwise);
}

static void op_arithmetic(Vm *vm, uint8_t op) {
  if (!needs(vm, 2, 1)) return;
  int64_t b = pop(vm);
  int64_t a = pop(vm);
  if (op == '+') {
    push(vm, (int32_t)(a + b));
  } else if (op == '*') {
    push(vm, (int32_t)(a * b));
  } else {
    // BUG zero_divisor: a divisor of zero is not refused
    if (op == '/')
      push(vm, (int32_t)(a / b));
    else
      push(vm, (int32_t)(a % b));
  }
}

static void run(Vm *vm, size_t pc);

static void call(Vm *vm, size_t address) {
  // BUG call_depth: nothing limits the depth of calls
  if (address >= vm->size) fail(vm, "call outside the code");
  if (!vm->failed) run(vm, address);
  log_message(LOG_DEBUG, "vm: returned from %zu", address);
}

static void op_call_if(Vm *vm, size_t address) {
  if (needs(vm, 1, 0) && pop(vm)) call(vm, address);
}

static void run(Vm *vm, size_t pc) {
  while (pc < vm->size && !vm->failed && vm->steps++ < MAX_STEPS) {
    uint8_t op = vm->code[pc++];
    switch (op) {
    case 'p':
      if (needs(vm, 0, 1)) push(vm, (int8_t)operand(vm, &pc));
      break;
    case 'k':
      op_constant(vm, operand(vm, &pc));
      break;
    case 'l':
      op_load(vm, operand(vm, &pc));
      break;
    case 's':
      op_store(vm, operand(vm, &pc));
      break;
    case 'x':
      op_swap(vm);
      break;
    case '?':
      op_select(vm);
      break;
    case '+':
    case '*':
    case '/':
    case '%':
      op_arithmetic(vm, op);
      break;
    case 'c':
      call(vm, operand(vm, &pc));
      break;
    case 'i':
      op_call_if(vm, operand(vm, &pc));
      break;
    case 'r':
      return;
    default:
      fail(vm, "unknown opcode");
    }
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Vm vm = {.code = data, .size = size, .registers = calloc(REGISTERS, sizeof(int32_t))};
  CHECK(vm.registers != NULL);
  run(&vm, 0);
  if (!vm.failed && vm.top > 0) log_message(LOG_DEBUG, "vm: result %d", pop(&vm));
  free(vm.registers);
  return 0;
}
