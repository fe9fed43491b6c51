/** Spells out which fields are optional, so that a missing one cannot pass for an optional one. */
type Spelled<Value> = Value extends (infer Item)[]
  ? Spelled<Item>[]
  : Value extends object
    ? {
        [Key in keyof Value]-?: [
          Spelled<Exclude<Value[Key], undefined>>,
          Record<never, never> extends Pick<Value, Key> ? 'optional' : 'required',
        ];
      }
    : Value;

type FieldOf<Value, Key> = Key extends keyof Value ? Value[Key] : 'absent';

/** The fields on which two object types differ, at any depth below them. */
export type Disagreement<One, Other> = {
  [Key in keyof One | keyof Other]: [FieldOf<Spelled<One>, Key>, FieldOf<Spelled<Other>, Key>] extends [
    FieldOf<Spelled<Other>, Key>,
    FieldOf<Spelled<One>, Key>,
  ]
    ? never
    : Key;
}[keyof One | keyof Other];

/** No arguments if there are no such fields. Otherwise one is missing, and the compiler's error names the fields. */
export type Agreeing<Fields> = [Fields] extends [never] ? [] : [rustAndZodDisagreeOn: Fields];
