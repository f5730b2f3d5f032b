(module
  (func $inflate (export "inflate") (param $n i32) (result i32)
    (i32.mul (local.get $n) (i32.const 2)))
  (func $main (export "main") (result i32)
    (call $inflate (i32.const 21))))
