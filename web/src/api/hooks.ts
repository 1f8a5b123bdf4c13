import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { get, getAll, withParams, type Params } from "./client";
import type { Page } from "./types";

export type Loaded<T> = {
  data: T | undefined;
  error: Error | undefined;
  /** With keep, data may be that of an earlier key while this is set. */
  loading: boolean;
  reload: () => void;
};
type LoadOptions = { keep?: boolean; every?: number; delay?: number };

const asError = (error: unknown) => (error instanceof Error ? error : new Error(String(error)));

/** Loads whenever the key changes, and not while it is null. */
export function useLoad<T>(
  key: string | null,
  load: (signal: AbortSignal) => Promise<T>,
  { keep, every, delay }: LoadOptions = {},
): Loaded<T> {
  const [state, setState] = useState<{ key?: string; data?: T; error?: Error }>({});
  const [round, setRound] = useState(0);
  const latest = useRef(load);
  latest.current = load;
  useEffect(() => {
    if (key === null) return;
    const abort = new AbortController();
    let timer = setTimeout(attempt, delay);
    async function attempt() {
      const outcome = await latest.current(abort.signal).then(
        (data) => ({ data }),
        (error: unknown) => ({ error: asError(error) }),
      );
      if (abort.signal.aborted || key === null) return;
      setState({ key, ...outcome });
      if (every) timer = setTimeout(poll, every);
    }
    // Each call is an entry of the audit trail, so a hidden tab makes none.
    function poll() {
      if (document.hidden) timer = setTimeout(poll, every);
      else void attempt();
    }
    return () => {
      abort.abort();
      clearTimeout(timer);
    };
  }, [key, round, every, delay]);
  const current = state.key === key;
  return {
    data: current || (keep && key !== null) ? state.data : undefined,
    error: current ? state.error : undefined,
    loading: key !== null && !current,
    reload: useCallback(() => setRound((n) => n + 1), []),
  };
}

export const useGet = <T>(path: string | null, options?: LoadOptions) => useLoad(path, (signal) => get<T>(path ?? "", signal), options);

export const useAll = <T>(path: string | null, params: Params = {}, options?: LoadOptions) =>
  useLoad(path && withParams(path, params), (signal) => getAll<T>(path ?? "", params, signal), options);

export type Paged<T, P = Page<T>> = Loaded<T[]> & { first: P | undefined; more: Action<[]> | undefined };

/** Loads a list's first page, and further ones on request. */
export function usePaged<T, P extends Page<T> = Page<T>>(path: string, params: Params, options?: LoadOptions): Paged<T, P> {
  const first = useGet<P>(withParams(path, params), options);
  const [later, setLater] = useState<{ after?: P; pages: P[] }>({ pages: [] });
  const pages = later.after === first.data ? later.pages : [];
  const cursor = (pages.at(-1) ?? first.data)?.next_cursor;
  const more = useAction(async () =>
    setLater({ after: first.data, pages: [...pages, await get<P>(withParams(path, { ...params, cursor }))] }),
  );
  const data = first.data && [first.data, ...pages].flatMap((page) => page.items ?? []);
  return { ...first, data, first: first.data, more: cursor && !first.loading ? more : undefined };
}

export type Action<A extends unknown[]> = { run: (...args: A) => void; busy: boolean; error: Error | undefined; clear: () => void };

/** Tracks something that the user starts, and does not start it twice. */
export function useAction<A extends unknown[]>(act: (...args: A) => Promise<unknown>): Action<A> {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const running = useRef(false);
  const run = (...args: A) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    act(...args)
      .then(
        () => setState({ busy: false }),
        (error: unknown) => setState({ busy: false, error: asError(error) }),
      )
      .finally(() => (running.current = false));
  };
  return { run, busy: state.busy, error: state.error, clear: () => setState((old) => ({ busy: old.busy })) };
}
