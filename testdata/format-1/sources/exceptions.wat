(module
  (type $pair (struct (field i32) (field i32)))
  (tag $odd (param i32))
  (func $half (export "half") (param $n i32) (result i32) (i32.shr_s (local.get $n) (i32.const 1)))
  (func (export "guarded") (param $n i32) (result i32)
    (block $caught (result i32)
      (try_table (catch $odd $caught) (throw $odd (call $half (local.get $n))))
      (i32.const 0)))
  (@custom "licence" "free\00\ff"))
