;; What the modules under test import, and the digest of all that they are seen to do.
(module
  (import "engine" "reference" (func $reference (param i32) (result externref)))
  (import "engine" "number" (func $number (param externref) (result i32)))
  (import "engine" "fail" (func $fail))
  (export "reference" (func $reference))
  (export "which" (func $number))
  (type $action (func))

  (memory (export "memory") 1 2)
  (table $functions (export "functions") 4 8 funcref)
  (global $counter (export "counter") (mut i32) (i32.const 1))
  (global $object (export "object") (mut anyref) (ref.null any))
  (tag $empty (export "empty"))
  (tag $number (export "number") (param i32))
  (tag $pair (export "pair") (param i32 i64))

  (global $digest (mut i64) (i64.const 0))
  (global $callback (mut funcref) (ref.null func))

  ;; Gives the digest, and starts a new one.
  (func (export "digest") (result i64)
    (global.get $digest)
    (global.set $digest (i64.const 0)))

  (func $mix (export "mix") (param $value i64)
    (i64.xor (i64.rotl (global.get $digest) (i64.const 5)) (local.get $value))
    (global.set $digest (i64.xor (i64.mul (i64.const 0x100_0000_01b3)) (i64.const 1))))

  (func $log (export "log") (param $value i32)
    (call $mix (i64.extend_i32_u (local.get $value))))

  ;; Reads and writes what the host shares.
  (func $touch (export "touch")
    (call $log (global.get $counter))
    (call $mix (i64.load (i32.const 0)))
    (global.set $counter (i32.add (i32.mul (global.get $counter) (i32.const 5)) (i32.const 3)))
    (i32.store8 (i32.and (global.get $counter) (i32.const 7)) (global.get $counter)))

  ;; Throws one time in eight.
  (func $risk (export "risk") (param $value i32) (result i32)
    (local $choice i32)
    (call $log (local.get $value))
    (call $touch)
    (local.set $choice (i32.and (i32.add (local.get $value) (i32.shr_u (global.get $counter) (i32.const 9))) (i32.const 31)))
    (if (i32.eq (local.get $choice) (i32.const 0)) (then (throw $empty)))
    (if (i32.eq (local.get $choice) (i32.const 1)) (then (throw $number (local.get $value))))
    (if (i32.eq (local.get $choice) (i32.const 2)) (then (throw $pair (local.get $value) (i64.const 7))))
    (if (i32.eq (local.get $choice) (i32.const 3)) (then (call $fail)))
    (i32.add (local.get $value) (local.get $choice)))

  (func (export "gamble")
    (drop (call $risk (i32.const 0))))

  ;; Calls into the module under test, once in each attempt.
  (func (export "call_back")
    (block $none
      (br_on_null $none (global.get $callback))
      (global.set $callback (ref.null func))
      (call_ref $action (ref.cast (ref $action)))))

  ;; Calls `action`, and notes the payload of any exception before it goes on.
  (func (export "attempt") (param $action funcref) (param $callback funcref)
    (global.set $callback (local.get $callback))
    (block $number (result i32)
      (block $pair (result i32 i64)
        (block $empty
          (try_table (catch $empty $empty) (catch $number $number) (catch $pair $pair)
            (call_ref $action (ref.cast (ref $action) (local.get $action))))
          (return))
        (br $number (i32.const -1)))
      (call $mix))
    (call $log)
    (throw $empty))

  ;; Notes all that the host shares.
  (func (export "state")
    (local $at i32)
    (call $log (global.get $counter))
    (call $log (ref.is_null (global.get $object)))
    (call $log (table.size $functions))
    (call $log (ref.is_null (table.get $functions (i32.const 0))))
    (call $log (memory.size))
    (loop $next
      (if (i64.ne (i64.load (local.get $at)) (i64.const 0))
        (then (call $log (local.get $at)) (call $mix (i64.load (local.get $at)))))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const 65536))))))
