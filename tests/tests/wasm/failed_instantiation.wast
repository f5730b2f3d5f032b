;; A module whose instantiation traps may already have put its functions in an imported table.
(module $host
  (table (export "table") 2 funcref)
  (memory (export "memory") 1)
  (func (export "call") (param i32) (result i32) (call_indirect (result i32) (local.get 0))))
(register "host" $host)

;; The trap comes before the private table is filled.
(assert_trap
  (module
    (import "host" "table" (table $shared 2 funcref))
    (table $own 1 funcref)
    (func $leaked (result i32) (call_indirect $own (result i32) (i32.const 0)))
    (func $target (result i32) (i32.const 7))
    (elem (table $shared) (i32.const 0) func $leaked)
    (elem (table $shared) (i32.const 2) func $leaked)
    (elem (table $own) (i32.const 0) func $target))
  "out of bounds table access")
(assert_trap (invoke $host "call" (i32.const 0)) "uninitialized element")

;; The trap comes after all of the private memory is filled.
(assert_trap
  (module
    (import "host" "table" (table 2 funcref))
    (import "host" "memory" (memory $shared 1))
    (memory $own 1)
    (func $leaked (result i32) (i32.load8_u $own (i32.const 17)))
    (elem (i32.const 1) func $leaked)
    (data (memory $own) (i32.const 0) "\01\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\05")
    (data (memory $shared) (i32.const 65536) "\01"))
  "out of bounds memory access")
(assert_return (invoke $host "call" (i32.const 1)) (i32.const 5))
